import { AppWindow, History } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { useAction, useAnswer, write } from "../api/hooks";
import { RowDiff } from "../approvals/RowDiff";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { useFilters } from "../ui/filters";
import { count, moment } from "../ui/format";
import { Empty, Failure, Loaded } from "../ui/Notices";
import { PAGE_SIZE, Pager, Table } from "../ui/Table";
import { toast } from "../ui/toasts";
import { common } from "../ui/words";
import { AccessPage } from "./AccessPage";
import { about } from "./about";
import { Ids } from "./kind";
import { Picker } from "./Picker";
import { sources } from "./sources";
import { titles } from "./titles";
import { words } from "./words";

type Change = Shapes["Change"];

export default function Changes() {
  const {
    filters: { app },
    page,
    setFilters,
  } = useFilters();
  const [opened, setOpened] = useState<Change>();
  const found = useAnswer("list_changes", { appID: app, page, limit: PAGE_SIZE }, { keep: true });
  const filter = (
    <Picker
      attributes={{ "aria-label": words.appID }}
      icon={AppWindow}
      placeholder={words.allApplications}
      source={sources.applications}
      value={app}
      onChange={(id) => setFilters({ app: String(id ?? "") })}
    />
  );
  return (
    <AccessPage app={app} actions={filter}>
      <Loaded query={found}>
        {({ items, total }) =>
          total ? (
            <>
              <Table
                label={titles.changes}
                rows={items}
                keyOf={(row) => row.id}
                onOpen={setOpened}
                columns={[
                  { title: words.operation, cell: (row) => row.operation, class: "mono" },
                  { title: words.subject, cell: (row) => row.subject },
                  { title: words.by, cell: (row) => row.username, class: "minor" },
                  { title: words.appIDs, cell: (row) => <Ids ids={row.appIDs} />, class: "minor" },
                  { title: words.rows, cell: (row) => count(row.rows), class: "minor" },
                  { title: words.time, cell: (row) => moment(row.time), class: "minor" },
                ]}
              />
              <Pager total={total} />
            </>
          ) : (
            <Empty icon={History} title={words.noneYet}>
              {about.changes}
            </Empty>
          )
        }
      </Loaded>
      {opened && <Undoing change={opened} onClose={() => setOpened(undefined)} />}
    </AccessPage>
  );
}

function Undoing({ change: { id, ...change }, onClose }: { change: Change; onClose: () => void }) {
  const made = useAnswer("get_change", { id });
  const undoing = useAction(async () => {
    const { notRestored } = await write("undo_change", { id });
    toast(words.undone);
    if (!notRestored.length) onClose();
    return notRestored;
  });
  return (
    <Dialog title={change.operation} onClose={onClose}>
      <p class="muted">
        {change.username} · {moment(change.time)}
      </p>
      <Loaded query={made}>
        {({ changes }) => (
          <>
            {changes.map((row) => (
              <RowDiff key={row} row={row} />
            ))}
            {change.rows > changes.length && (
              <small>{words.moreRows(count(change.rows - changes.length))}</small>
            )}
          </>
        )}
      </Loaded>
      <Failure error={undoing.error} />
      {undoing.data?.length ? (
        <p role="status">
          {words.notRestored} {undoing.data.join(", ")}
        </p>
      ) : null}
      <div class="buttons">
        <Button onClick={onClose}>{undoing.data ? common.close : common.cancel}</Button>
        {!undoing.data && (
          <Button kind="primary" disabled={undoing.isPending} onClick={() => undoing.mutate()}>
            {words.undo}
          </Button>
        )}
      </div>
    </Dialog>
  );
}
