import { Inbox, Plus, SearchX } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import type { Shapes } from "../api/client";
import { useAnswer, write } from "../api/hooks";
import type { Values } from "../forms/Form";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { SearchBox, useFilters } from "../ui/filters";
import { moment } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { type Column, PAGE_SIZE, Pager, Table } from "../ui/Table";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { fieldsOf, isProse, nameOf, type Row, type Usable } from "./fields";
import { RecordForm } from "./RecordForm";
import { Value } from "./Value";
import { words } from "./words";

const MOST_COLUMNS = 7;

interface Props {
  app: Shapes["App"];
  object: Usable;
}

export function RecordList({ app, object, children }: Props & { children: ComponentChildren }) {
  const [isAdding, setAdding] = useState(false);
  const title = words.newOne(object.label);
  const defaults = fieldsOf(object).flatMap(({ name, schema }) => {
    const value = schema.default ?? (schema.type === "boolean" ? false : undefined);
    return value === undefined ? [] : [[name, value]];
  });
  const initial = Object.fromEntries(defaults);

  async function create(changes: Values) {
    await write("create_record", { ...initial, ...changes, objectName: object.name });
    toast(common.saved);
    setAdding(false);
  }

  return (
    <Page
      title={app.label}
      actions={
        object.may.create !== "none" && (
          <Button kind="primary" icon={Plus} onClick={() => setAdding(true)}>
            {title}
          </Button>
        )
      }
    >
      {children}
      {object.may.read === "none" ? (
        <Empty icon={Inbox} title={words.onlyAdd} />
      ) : (
        <Rows app={app} object={object} />
      )}
      {isAdding && (
        <Dialog title={title} onClose={() => setAdding(false)}>
          <RecordForm
            object={object}
            initial={initial}
            verb={common.create}
            onSubmit={create}
            onCancel={() => setAdding(false)}
          />
        </Dialog>
      )}
    </Page>
  );
}

function Rows({ app, object }: Props) {
  const [, navigate] = useLocation();
  const { filters, page } = useFilters();
  const title = fieldsOf(object).find(({ name }) => name === object.titleField);
  const others = fieldsOf(object)
    .filter((field) => field.name !== title?.name && !isProse(field))
    .slice(0, MOST_COLUMNS - 2);
  const records = useAnswer(
    "query_records",
    {
      objectName: object.name,
      fields: [title?.name ?? "id", ...others.map(({ name }) => name), "createTime"],
      expand: others.filter(({ reference }) => reference).map(({ name }) => name),
      search: filters.key,
      orderBy: filters.sort ? [filters.sort.replace("+", "")] : [],
      limit: PAGE_SIZE,
      offset: (page - 1) * PAGE_SIZE,
    },
    { keep: true },
  );
  const columns: Column<Row>[] = [
    { title: title?.schema.title ?? "ID", cell: (row) => nameOf(row, object), sort: title?.name },
    ...others.map(
      (field, index): Column<Row> => ({
        title: field.schema.title ?? field.name,
        cell: (row) => <Value app={app} field={field} value={row[field.name]} />,
        sort: field.reference ? undefined : field.name, // the server would sort a lookup by its id
        class: index ? "minor" : undefined,
      }),
    ),
    {
      title: words.created,
      cell: (row) => moment(row.createTime as string),
      sort: "createTime",
      class: "minor",
    },
  ];
  const open = (row: Row) =>
    navigate(`/apps/${app.name}/${object.name}/${row.id}`, { state: { search: location.search } });
  return (
    <>
      <div class="row">
        <SearchBox />
        {object.may.read === "own" && <small>{words.onlyYours}</small>}
      </div>
      <Loaded query={records}>
        {({ items, total }) => (
          <>
            {total ? (
              <Table
                label={object.label}
                columns={columns}
                rows={items}
                keyOf={(row) => row.id}
                onOpen={open}
              />
            ) : filters.key ? (
              <Empty icon={SearchX} title={common.nothingFound} />
            ) : (
              <Empty icon={Inbox} title={words.none}>
                {object.description}
              </Empty>
            )}
            <Pager total={total} />
          </>
        )}
      </Loaded>
    </>
  );
}
