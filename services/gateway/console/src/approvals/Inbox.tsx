import { History, Inbox as InboxIcon } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { useAnswer } from "../api/hooks";
import { Dialog } from "../ui/Dialog";
import { useFilters } from "../ui/filters";
import { count, moment } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Switcher } from "../ui/Switcher";
import { type Column, PAGE_SIZE, Pager, Table } from "../ui/Table";
import { ApprovalCard } from "./ApprovalCard";
import { names } from "./pages";
import { type Plan, useWaiting } from "./plans";
import { Status } from "./Status";
import { words } from "./words";

export default function Inbox() {
  const { filters, setFilters } = useFilters();
  const view = filters.view === "decided" ? "decided" : "waiting";
  const waiting = useWaiting();
  const views = { waiting: words.pending, decided: words.decided };
  return (
    <Page
      title={names.approvals}
      actions={
        <Switcher label={words.show} choices={views} value={view} onChange={(view) => setFilters({ view })} />
      }
    >
      <div class="narrow">
        {view === "decided" ? (
          <Decided />
        ) : (
          <Loaded query={waiting}>{(page) => <Waiting {...page} />}</Loaded>
        )}
      </div>
    </Page>
  );
}

/** A card keeps its place once decided, and new ones join at the end, so no button moves under the pointer. */
function Waiting({ items, total }: { items: Plan[]; total: number }) {
  const seen = useRef(new Set<string>()).current;
  for (const plan of items.toSorted((a, b) => Number(b.can.approve) - Number(a.can.approve)))
    seen.add(plan.id);
  if (!seen.size) {
    return (
      <Empty icon={InboxIcon} title={words.nothingWaits}>
        {words.whatWaitsHere}
      </Empty>
    );
  }
  return (
    <div class="stack">
      {[...seen].map((id) => (
        <ApprovalCard key={id} id={id} listed={items.find((plan) => plan.id === id)} />
      ))}
      {total > items.length && <small>{words.more(count(total - items.length))}</small>}
    </div>
  );
}

function Decided() {
  const { page } = useFilters();
  const [opened, setOpened] = useState<string>();
  const plans = useAnswer("list_pending_actions", { decided: true, page, limit: PAGE_SIZE }, { keep: true });
  const columns: Column<Plan>[] = [
    { title: words.request, cell: (plan) => plan.preview.summary[0]?.replaceAll("`", "") },
    { title: words.status, cell: (plan) => <Status plan={plan} /> },
    { title: words.requester, cell: (plan) => plan.proposed_by, class: "minor" },
    { title: words.decider, cell: (plan) => plan.decided_by, class: "minor" },
    { title: words.when, cell: (plan) => moment(plan.decided_at), class: "minor" },
  ];
  return (
    <Loaded query={plans}>
      {({ items, total }) => (
        <div class="stack decided">
          {total ? (
            <Table
              label={words.decided}
              columns={columns}
              rows={items}
              keyOf={(plan) => plan.id}
              onOpen={(plan) => setOpened(plan.id)}
            />
          ) : (
            <Empty icon={History} title={words.nothingDecided} />
          )}
          <Pager total={total} />
          {opened && (
            <Dialog title={words.request} wide onClose={() => setOpened(undefined)}>
              <ApprovalCard id={opened} />
            </Dialog>
          )}
        </div>
      )}
    </Loaded>
  );
}
