import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { Plus, SearchX, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Arguments, Name } from "../api/client";
import { write } from "../api/hooks";
import { may, useMe } from "../api/session";
import { Button } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { FactList } from "../ui/FactList";
import { SearchBox, useFilters } from "../ui/filters";
import { Empty, Loaded } from "../ui/Notices";
import { PAGE_SIZE, Pager, Table } from "../ui/Table";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { AccessPage, InApp } from "./AccessPage";
import { Editor } from "./Editor";
import type { Kind } from "./kind";
import { words } from "./words";

interface Props<Row> {
  kind: Kind<Row>;
  app: string;
}

export function ListPage<Row extends object>({ kind, isGlobal }: { kind: Kind<Row>; isGlobal?: boolean }) {
  const actions = (app: string) => <Creating kind={kind} app={app} />;
  const rows = (app: string) => <Rows kind={kind} app={app} />;
  return isGlobal ? (
    <AccessPage actions={actions("")}>{rows("")}</AccessPage>
  ) : (
    <InApp actions={actions}>{rows}</InApp>
  );
}

function Creating<Row extends object>({ kind, app }: Props<Row>) {
  const [isOpen, setOpen] = useState(false);
  if (!may(useMe(), kind.operations.create)) return null;
  return (
    <>
      <Button kind="primary" icon={Plus} onClick={() => setOpen(true)}>
        {words.newOne(kind.noun)}
      </Button>
      {isOpen && <Editor kind={kind} app={app} onClose={() => setOpen(false)} />}
    </>
  );
}

function Rows<Row extends object>({ kind, app }: Props<Row>) {
  const me = useMe();
  const {
    filters: { key, sort },
    page,
  } = useFilters();
  const [opened, setOpened] = useState<Row>();
  const [doomed, setDoomed] = useState<Row>();
  const { create, update, remove } = kind.operations;
  const search = { appID: app, key, sort, page, limit: PAGE_SIZE, ignoreCase: true };
  const found = useQuery({
    queryKey: ["rows", create, search],
    queryFn: () => kind.list(search),
    placeholderData: keepPreviousData,
  });

  const actions = (row: Row) => (
    <>
      {kind.actions?.(row)}
      {may(me, remove) && (
        <Button icon={Trash2} label={words.deleteOne(kind.nameOf(row))} onClick={() => setDoomed(row)} />
      )}
    </>
  );

  async function destroy(row: Row) {
    await write(remove, { [kind.key]: row[kind.key], appID: app || undefined } as Arguments<Name>);
    toast(common.deleted);
  }

  return (
    <>
      <div class="row">
        <SearchBox />
      </div>
      <Loaded query={found}>
        {({ rows, total }) =>
          total ? (
            <>
              <Table
                label={kind.noun}
                columns={kind.columns}
                rows={rows}
                keyOf={(row) => String(row[kind.key])}
                onOpen={setOpened}
                actions={actions}
              />
              <Pager total={total} />
            </>
          ) : key ? (
            <Empty icon={SearchX} title={common.nothingFound} />
          ) : (
            <Empty icon={kind.icon} title={words.noneYet}>
              {kind.about}
            </Empty>
          )
        }
      </Loaded>
      {opened && may(me, update) && (
        <Editor kind={kind} app={app} row={opened} onClose={() => setOpened(undefined)} />
      )}
      {opened && !may(me, update) && (
        <Dialog title={kind.nameOf(opened)} onClose={() => setOpened(undefined)}>
          <FactList
            facts={kind.columns.map((column) => [column.title, (column.whole ?? column.cell)(opened)])}
          />
        </Dialog>
      )}
      {doomed && (
        <Confirm
          title={words.deleteOne(kind.nameOf(doomed))}
          act={() => destroy(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          {kind.takesAlong} {words.canUndo}
        </Confirm>
      )}
    </>
  );
}
