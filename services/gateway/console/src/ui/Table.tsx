import {
  ArrowDown,
  ArrowUp,
  ChevronFirst,
  ChevronLast,
  ChevronLeft,
  ChevronRight,
  type LucideIcon,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Button } from "./Button";
import { useFilters } from "./filters";
import { count } from "./format";
import { common } from "./words";

export const PAGE_SIZE = 25;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** The field that the server sorts by, if it can. */
  sort?: string;
  /** `minor` columns are left out on a phone. */
  class?: "minor" | "number" | "mono";
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  /** Makes the first cell a button. The arrow keys, j and k move between those. */
  onOpen?: (row: Row) => void;
  actions?: (row: Row) => ComponentChildren;
}

export function Table<Row>({ label, columns, rows, keyOf, onOpen, actions }: Props<Row>) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
    <section class="table" aria-label={label} tabIndex={0} onKeyDown={moveBetweenRows}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.title} column={column} />
            ))}
            {actions && (
              <th>
                <span class="unseen">{common.actions}</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column, index) => (
                <td key={column.title} class={column.class}>
                  {onOpen && !index ? (
                    <button type="button" class="opens" onClick={() => onOpen(row)}>
                      {column.cell(row)}
                    </button>
                  ) : (
                    column.cell(row)
                  )}
                </td>
              ))}
              {actions && <td class="row-actions">{actions(row)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Heading<Row>({ column: { title, sort, class: kind } }: { column: Column<Row> }) {
  const { filters, setFilters } = useFilters();
  if (!sort) return <th class={kind}>{title}</th>;
  const order = ({ [`+${sort}`]: "ascending", [`-${sort}`]: "descending" } as const)[filters.sort ?? ""];
  const Arrow = order === "ascending" ? ArrowUp : ArrowDown;
  return (
    <th class={kind} aria-sort={order}>
      <button type="button" onClick={() => setFilters({ sort: (order === "ascending" ? "-" : "+") + sort })}>
        {title}
        {order && <Arrow size={12} aria-hidden />}
      </button>
    </th>
  );
}

const STEPS: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

function moveBetweenRows(event: KeyboardEvent) {
  const step = STEPS[event.key];
  const isInDialog =
    event.currentTarget instanceof Node &&
    event.currentTarget.contains((event.target as Element).closest("dialog"));
  if (!step || event.ctrlKey || event.metaKey || isInDialog) return;
  const openers = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(".opens")];
  const at = openers.findIndex((opener) => opener.closest("tr")?.contains(event.target as Node));
  if (openers.length) event.preventDefault();
  openers[at + step]?.focus();
}

export function Pager({ total, size = PAGE_SIZE }: { total: number; size?: number }) {
  const { page, setFilters } = useFilters();
  const last = Math.max(1, Math.ceil(total / size));
  useEffect(() => {
    if (page > last) setFilters({ page: last }); // its last row was deleted
  });
  if (!total) return null;
  const step = (icon: LucideIcon, label: string, to: number) => (
    <Button
      icon={icon}
      label={label}
      disabled={to === page || to < 1 || to > last}
      onClick={() => setFilters({ page: to })}
    />
  );
  return (
    <div class="pager">
      {common.range(count((page - 1) * size + 1), count(Math.min(page * size, total)), count(total))}
      {last > 2 && step(ChevronFirst, common.first, 1)}
      {step(ChevronLeft, common.previous, page - 1)}
      {step(ChevronRight, common.next, page + 1)}
      {last > 2 && step(ChevronLast, common.last, last)}
    </div>
  );
}
