export { apiError, errorInfo, invalidArgument, isApiError, reasonOf, withHeaders } from "./api-error.ts";
export { hasErrorCode, messageOf, orIfMissing } from "./caught.ts";
