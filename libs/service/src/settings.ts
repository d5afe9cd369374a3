import { messageOf } from "@hexad/errors";
import { z } from "zod";
import { followSecretFile } from "./secret-file.ts";

const FILE = "_FILE";

export type Environment = Partial<Record<string, string>>;

export interface Setting<Value = unknown> {
  /** The environment variable. */
  name: string;
  /** Its line in the docs. */
  doc: string;
  /** The text that stands in when it is unset or empty. Without one, the value may be undefined. */
  fallback?: string;
  type: z.ZodType<Value, string>;
  /** HEXAD_<SERVICE>_X overrides HEXAD_X. */
  perService?: boolean;
  /** HEXAD_X_FILE may name a file that holds it. */
  secret?: boolean;
}

export type SettingsSchema = Record<string, Setting>;

export type SettingsOf<Schema extends SettingsSchema> = {
  [Key in keyof Schema]: z.output<Schema[Key]["type"]> | (Schema[Key] extends { fallback: string } ? never : undefined);
};

/**
 * Reads and checks settings, naming every bad one. It never repeats a value, which may be a secret. A secret from a
 * file follows that file, so read its property each time that it is used.
 */
export function readSettings<Schema extends SettingsSchema>(
  schema: Schema,
  env: Environment,
  service?: string,
): SettingsOf<Schema> {
  const problems: string[] = [];
  const settings: Record<string, unknown> = {};
  for (const [key, setting] of Object.entries(schema)) {
    const name = variablesOf(setting, service).find((candidate) => env[candidate]?.trim()) ?? setting.name;
    const text = env[name]?.trim() || setting.fallback;
    const parse = (given: string) => {
      const result = setting.type.safeParse(given);
      if (!result.success) throw new Error(`${name} ${result.error.issues[0]?.message ?? "is not valid"}`);
      return result.data;
    };
    try {
      if (text !== undefined && setting.secret && name.endsWith(FILE))
        Object.defineProperty(settings, key, { enumerable: true, get: followSecretFile(name, text, parse) });
      else settings[key] = text === undefined ? undefined : parse(text);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  if (problems.length > 0) throw new Error(problems.join("; "));
  return settings as SettingsOf<Schema>;
}

/** The first of them that is set holds. */
function variablesOf({ name, perService, secret }: Setting, service?: string): string[] {
  const names = perService && service ? [name.replace("_", `_${service.toUpperCase()}_`), name] : [name];
  return secret ? names.flatMap((plain) => [plain, plain + FILE]) : names;
}

/** Messages continue a sentence that starts with the setting's name. */
export const settingTypes = {
  text: z.string(),
  boolean: z.stringbool({ error: "must be true or false" }),

  integer: (min: number, max: number) =>
    z
      .string()
      .refine(
        (text) => /^\d+$/.test(text) && +text >= min && +text <= max,
        `must be a whole number from ${min} to ${max}`,
      )
      .transform(Number),

  oneOf: <const Word extends string>(...words: Word[]) =>
    z.string().pipe(z.enum(words, { error: `must be one of ${words.join(", ")}` })),

  matching: (pattern: RegExp, what: string) => z.string().regex(pattern, `must be ${what}`),

  /** Without a slash at the end. */
  url: (...schemes: string[]) =>
    z
      .string()
      .refine(
        (text) =>
          URL.canParse(text) && /^[!-~]+$/.test(text) && schemes.some((scheme) => text.startsWith(`${scheme}://`)),
        `must be a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}`,
      )
      .transform((text) => text.replace(/\/+$/, "")),

  list: <Item>(item: z.ZodType<Item, string>, length?: number) =>
    z
      .string()
      .transform((text) =>
        text
          .split(",")
          .map((part) => part.trim())
          .filter(Boolean),
      )
      .refine((items) => items.length > 0, "must have a value between its commas")
      .refine((items) => items.length === (length ?? items.length), `must be ${length ?? 0} values with commas between`)
      .pipe(z.array(item)),
};
