import "./audit.css";
import { ChartColumn } from "lucide-preact";
import { type Shapes, send } from "../api/client";
import { useAnswer } from "../api/hooks";
import { usePlace } from "../shell/place";
import { Download } from "../ui/Download";
import { useFilters } from "../ui/filters";
import { count, dollars } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { PAGE_SIZE, Pager, Table } from "../ui/Table";
import { Bars, Columns } from "./charts";
import { titles } from "./titles";
import { words } from "./words";

type Row = Shapes["UsageRow"];
const GROUPS = ["day", "model", "agent", "user"] as const;
const PERIODS = [7, 30, 90, 365];

const tokensOf = (row: Row) => row.inputTokens + row.outputTokens;
const sum = (rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0);
const lastDays = (days: number) =>
  Array.from({ length: days }, (_, n) =>
    new Date(Date.now() - (days - 1 - n) * 86_400_000).toISOString().slice(0, 10),
  );

export default function Usage() {
  const { filters, setFilters } = useFilters();
  const group = GROUPS.find((name) => name === filters.by) ?? "day";
  const days = lastDays(PERIODS.find((length) => String(length) === filters.days) ?? 30);
  const asked = { by: [group], startDate: days[0] };
  const found = useAnswer("get_usage", asked);
  usePlace({ viewName: `usage by ${group}` });
  const actions = (
    <>
      <select
        aria-label={words.groupBy}
        value={group}
        onChange={(event) => setFilters({ by: event.currentTarget.value })}
      >
        {GROUPS.map((name) => (
          <option key={name} value={name}>
            {words.by(words[name])}
          </option>
        ))}
      </select>
      <select
        aria-label={words.period}
        value={days.length}
        onChange={(event) => setFilters({ days: event.currentTarget.value })}
      >
        {PERIODS.map((length) => (
          <option key={length} value={length}>
            {words.lastDays(count(length))}
          </option>
        ))}
      </select>
      <Download file={`usage-by-${group}.csv`} get={() => send("get_usage", { ...asked, format: "csv" })}>
        {words.export}
      </Download>
    </>
  );
  return (
    <Page title={titles.usage} actions={actions}>
      <Loaded query={found}>
        {({ items }) =>
          items.length ? (
            <Totals rows={items} group={group} days={days} />
          ) : (
            <Empty icon={ChartColumn} title={words.noUsage}>
              {words.usageHelp}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Totals({ rows, group, days }: { rows: Row[]; group: (typeof GROUPS)[number]; days: string[] }) {
  const { page } = useFilters();
  const nameOf = (row: Row) => (group === "user" ? row.username || `#${row.user}` : (row[group] ?? "—"));
  const ordered = group === "day" ? rows.toReversed() : rows.toSorted((a, b) => tokensOf(b) - tokensOf(a));
  const unpriced = sum(rows, (row) => row.unpricedTokens);
  const measures = [
    { title: words.tokens, of: tokensOf, format: count },
    { title: words.cost, of: (row: Row) => row.cost, format: dollars },
  ];
  return (
    <>
      <div class="audit-charts">
        {measures.map(({ title, of, format }) => {
          const values = rows.map((row) => ({ name: nameOf(row), value: of(row) }));
          const chart = { values, format, label: words.chart(title) };
          return (
            <section class="card stack" key={title}>
              <h2>
                {title} <strong>{format(sum(rows, of))}</strong>
              </h2>
              {group === "day" ? <Columns {...chart} days={days} /> : <Bars {...chart} />}
            </section>
          );
        })}
      </div>
      <Table
        label={titles.usage}
        rows={ordered.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)}
        keyOf={(row) => String(row[group])}
        columns={[
          { title: words[group], cell: nameOf },
          { title: words.turns, cell: (row) => count(row.turns), class: "number" },
          { title: words.input, cell: (row) => count(row.inputTokens), class: "number" },
          { title: words.cached, cell: (row) => count(row.cachedTokens), class: "number" },
          { title: words.output, cell: (row) => count(row.outputTokens), class: "number" },
          { title: words.cost, cell: (row) => dollars(row.cost), class: "number" },
        ]}
      />
      <small>
        {words.utc} {unpriced > 0 && words.unpriced(count(unpriced))}
      </small>
      {rows.length > PAGE_SIZE && <Pager total={rows.length} />}
    </>
  );
}
