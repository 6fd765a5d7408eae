import { LANGUAGES, language } from "./preferences";

type Phrase = string | ((...values: never[]) => string);

/**
 * Each phrase stands in English, Chinese and Japanese, so a missing translation is a type error.
 * A component that reads one is drawn again when the language changes.
 */
export function translated<Table extends Record<string, [Phrase, Phrase, Phrase]>>(table: Table) {
  const words = Object.create(null);
  for (const [key, phrases] of Object.entries(table)) {
    Object.defineProperty(words, key, { get: () => phrases[LANGUAGES.indexOf(language.value)] });
  }
  return words as { readonly [Key in keyof Table]: Table[Key][0] };
}
