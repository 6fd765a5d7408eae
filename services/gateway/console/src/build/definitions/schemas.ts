import type { Schema } from "../../api/document";
import { plain } from "../../forms/fields";

/** With every reference followed, and without the descriptions, which are in English and for models. */
export function expanded(given: Schema, root = given): Schema {
  const { description: _, ...schema } = plain(given, root);
  const choices = schema.anyOf?.filter(({ type }) => type !== "null").map((one) => one.enum ?? one.const);
  if (choices?.every(Boolean)) return { enum: choices.flat() };
  // Unset means something else than false, which a checkbox cannot show.
  if (schema.type === "boolean" && schema.default === null) return { enum: [true, false] };
  const properties = Object.entries(schema.properties ?? {}).map(([name, one]) => [
    name,
    expanded(one, root),
  ]);
  return {
    ...schema,
    items: schema.items && expanded(schema.items, root),
    properties: schema.properties && Object.fromEntries(properties),
  };
}
