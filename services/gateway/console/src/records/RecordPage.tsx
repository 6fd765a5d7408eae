import { Compass, Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import type { Shapes } from "../api/client";
import { useAnswer, write } from "../api/hooks";
import { useMe } from "../api/session";
import type { Values } from "../forms/Form";
import { words as shell } from "../shell/words";
import { Button } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { moment } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { fieldsOf, nameOf, type Row, type Usable } from "./fields";
import { RecordForm } from "./RecordForm";
import { Value } from "./Value";
import { words } from "./words";

interface Props {
  app: Shapes["App"];
  object: Usable;
}

export function RecordPage({ app, object, id }: Props & { id: string }) {
  // Only a listing gives lookups with their records.
  const record = useAnswer("query_records", {
    objectName: object.name,
    where: JSON.stringify({ id }),
    expand: Object.keys(object.lookups),
  });
  return (
    <Loaded query={record}>
      {({ items: [row] }) =>
        row ? (
          <Details app={app} object={object} row={row} />
        ) : (
          <Page title={shell.notFound}>
            <Empty icon={Compass} title={words.noRecord}>
              <Link href={`/apps/${app.name}/${object.name}`}>{words.back}</Link>
            </Empty>
          </Page>
        )
      }
    </Loaded>
  );
}

function Details({ app, object, row }: Props & { row: Row }) {
  const [, navigate] = useLocation();
  const [doing, setDoing] = useState<"edit" | "delete">();
  const close = () => setDoing(undefined);
  const isMine = row.owner === useMe().user.id;
  const may = (verb: "edit" | "delete") =>
    object.may[verb] === "all" || (object.may[verb] === "own" && isMine);
  const which = { objectName: object.name, recordId: row.id };
  const list = `/apps/${app.name}/${object.name}${history.state?.search ?? ""}`;
  const initial = fieldsOf(object).map(({ name, reference }) => [
    name,
    reference ? (row[name] as Row | null)?.id : row[name],
  ]);

  async function save(changes: Values) {
    if (Object.keys(changes).length) await write("update_record", { ...changes, ...which });
    toast(common.saved);
    close();
  }

  async function remove() {
    await write("delete_record", which);
    toast(common.deleted);
    navigate(list, { replace: true });
  }

  return (
    <Page
      title={nameOf(row, object)}
      back={{ href: list, title: object.label }}
      actions={
        <>
          {may("delete") && <Button icon={Trash2} label={common.delete} onClick={() => setDoing("delete")} />}
          {may("edit") && (
            <Button icon={Pencil} onClick={() => setDoing("edit")}>
              {common.edit}
            </Button>
          )}
        </>
      }
    >
      <dl class="record card">
        {fieldsOf(object).map((field) => (
          <div key={field.name}>
            <dt>{field.schema.title}</dt>
            <dd>
              <Value app={app} field={field} value={row[field.name]} />
            </dd>
          </div>
        ))}
      </dl>
      <small>
        <code>{row.id}</code> · {words.created} {moment(row.createTime as string)} · {words.updated}{" "}
        {moment(row.updateTime as string)}
      </small>
      {doing === "edit" && (
        <Dialog title={nameOf(row, object)} onClose={close}>
          <RecordForm
            object={object}
            initial={Object.fromEntries(initial)}
            onSubmit={save}
            onCancel={close}
          />
        </Dialog>
      )}
      {doing === "delete" && (
        <Confirm title={words.deleteIt} act={remove} onClose={close}>
          {nameOf(row, object)}
        </Confirm>
      )}
    </Page>
  );
}
