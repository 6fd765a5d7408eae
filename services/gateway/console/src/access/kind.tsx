// What the list page needs to know about one kind of row, and the pieces that such descriptions share.

import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Name } from "../api/client";
import type { ControlProps } from "../forms/Control";
import type { Values } from "../forms/Form";
import { moment } from "../ui/format";
import { Badge } from "../ui/Notices";
import type { Column } from "../ui/Table";
import { Picker } from "./Picker";
import type { Source } from "./sources";
import { words } from "./words";

export interface Search {
  appID: string;
  key?: string;
  sort?: string;
  page: number;
  limit: number;
  ignoreCase: boolean;
}

export type Controls = Record<string, (props: ControlProps) => ComponentChildren>;

/** Read afresh on each drawing, so that its words follow the language. */
export interface Kind<Row> {
  noun: string;
  about: string;
  icon: LucideIcon;
  list: (search: Search) => Promise<{ rows: Row[]; total: number }>;
  operations: { create: Name; update: Name; remove: Name };
  /** The field that picks a row, with the application if it is in one. */
  key: keyof Row & string;
  nameOf: (row: Row) => string;
  /** `whole` is for a dialog, which has room for what a cell cuts short. */
  columns: (Column<Row> & { whole?: Column<Row>["cell"] })[];
  fields: string[];
  more?: { title: string; fields: string[] };
  /** What a new row starts with. */
  defaults?: Values;
  labels?: Record<string, string>;
  hints?: object;
  controls?: (app: string, row?: Row) => Controls;
  /** Throws to refuse a save that the server would take. */
  check?: (given: Values, row?: Row) => Promise<void>;
  /** What else goes when a row is deleted. */
  takesAlong?: string;
  actions?: (row: Row) => ComponentChildren;
}

export const pick =
  (source: Source, app: string, how: { many?: boolean; label?: string; placeholder?: string } = {}) =>
  ({ attributes, value, onChange }: ControlProps) => (
    <Picker {...{ attributes, value, onChange, source, app }} {...how} />
  );

export function Ids({ ids, most = 3 }: { ids: string[] | null; most?: number }) {
  const all = ids ?? [];
  return (
    <span class="access-ids">
      {all.slice(0, most).map((id) => (
        <Badge key={id}>{id}</Badge>
      ))}
      {all.length > most && <small>+{all.length - most}</small>}
    </span>
  );
}

export const created = (): Column<{ createTime: number }> => ({
  title: words.created,
  cell: (row) => moment(row.createTime),
  class: "minor",
});

export const idsColumn = <Row,>(title: string, idsOf: (row: Row) => string[] | null, kind?: "minor") => ({
  title,
  cell: (row: Row) => <Ids ids={idsOf(row)} />,
  whole: (row: Row) => idsOf(row)?.join(", "),
  class: kind,
});
