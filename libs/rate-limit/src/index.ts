export { createRateLimiter, type RateLimiter } from "./limiter.ts";
