import { language } from "./preferences";

export const count = (value: number) => value.toLocaleString(language.value);

/** Takes seconds since 1970, or ISO 8601. */
export function moment(when: number | string | null | undefined) {
  if (!when) return "";
  const date = new Date(typeof when === "number" ? when * 1000 : when);
  return date.toLocaleString(language.value, { dateStyle: "medium", timeStyle: "short" });
}

export function dollars(value: number) {
  const digits = value && value < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return value.toLocaleString(language.value, { style: "currency", currency: "USD", ...digits });
}

export function duration(milliseconds: number) {
  const [value, unit] = milliseconds < 1000 ? [milliseconds, "millisecond"] : [milliseconds / 1000, "second"];
  return value.toLocaleString(language.value, { style: "unit", unit, maximumSignificantDigits: 3 });
}
