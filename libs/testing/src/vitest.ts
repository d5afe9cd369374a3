import { afterAll } from "vitest";

/** Something that the tests of one file share. The first test to ask makes it, so a missing need skips that test. */
export function shared<T extends AsyncDisposable>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  afterAll(async () => {
    const value = await made?.catch(() => undefined);
    await value?.[Symbol.asyncDispose]();
  });
  return () => (made ??= make());
}
