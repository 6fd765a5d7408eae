// What a JSON Schema means for a form: which control a field gets, and how its text becomes a value.

import type { Schema } from "../api/document";

export type Kind = "choice" | "flag" | "number" | "line" | "prose" | "lines" | "json";

const LONGEST_LINE = 500;

/** Follows a reference, and looks through "or null". */
export function plain(schema: Schema, root: Schema): Schema {
  const { $ref, anyOf, ...own } = schema;
  const options = anyOf?.filter((option) => option.type !== "null");
  const inner = $ref ? root.$defs?.[$ref.split("/").at(-1) ?? ""] : options?.length === 1 && options[0];
  const found = inner ? { ...plain(inner, root), ...own } : schema;
  return found.items ? { ...found, items: plain(found.items, root) } : found;
}

export function kindOf(schema: Schema): Kind {
  if (schema.enum) return "choice";
  switch ([schema.type].flat().find((type) => type !== "null")) {
    case "boolean":
      return "flag";
    case "integer":
    case "number":
      return "number";
    case "string":
      return (schema.maxLength ?? 0) > LONGEST_LINE ? "prose" : "line";
    case "array":
      return schema.items?.type === "string" ? "lines" : "json";
    default:
      return "json";
  }
}

export function toText(kind: Kind, value: unknown): string {
  if (value === undefined || value === null) return "";
  if (kind === "lines") return [value].flat().join("\n");
  return kind === "json" ? JSON.stringify(value, null, 2) : String(value);
}

/** Nothing typed is null. Throws on bad JSON. */
export function fromText(kind: Kind, text: string, schema: Schema): unknown {
  if (kind === "lines")
    return text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  if (text === "") return null;
  if (kind === "choice") return schema.enum?.find((choice) => String(choice) === text);
  if (kind === "number") return Number(text);
  return kind === "json" ? JSON.parse(text) : text;
}
