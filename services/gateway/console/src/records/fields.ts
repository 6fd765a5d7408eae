import type { Shapes } from "../api/client";
import type { Schema } from "../api/document";

export type Usable = Shapes["UsableObject"];
export type Row = Shapes["DataRecord"];

export interface Field {
  name: string;
  schema: Schema;
  /** For a lookup, the object that it points at. */
  reference?: string;
}

export function fieldsOf(object: Usable): Field[] {
  const lookups = new Map(Object.entries(object.lookups));
  return Object.entries((object.schema as Schema).properties ?? {}).map(([name, schema]) => ({
    name,
    schema,
    reference: lookups.get(name),
  }));
}

export const nameOf = (row: Row, object: Usable | undefined) =>
  String(row[object?.titleField ?? ""] ?? row.id);

export const isProse = ({ schema }: Field) => Boolean(schema.maxLength);
