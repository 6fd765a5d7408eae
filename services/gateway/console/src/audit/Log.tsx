import { ScrollText, SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { Picker } from "../access/Picker";
import { sources, withFixed } from "../access/sources";
import { type Shapes, send } from "../api/client";
import { useAnswer } from "../api/hooks";
import { usePlace } from "../shell/place";
import { Button } from "../ui/Button";
import { Download } from "../ui/Download";
import { SearchBox, useFilters } from "../ui/filters";
import { count } from "../ui/format";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { PAGE_SIZE, Pager, Table } from "../ui/Table";
import { common } from "../ui/words";
import { Entry, OWN_LOGS, Status, timeOf } from "./Entry";
import { LogTabs } from "./LogTabs";
import { titles } from "./titles";
import { words } from "./words";

const EXPORTED = 10_000;
const TEXTS = ["username", "action", "resName", "status", "ip"] as const;
const TIMES = ["from", "to"] as const;
const FILTERS = [...TEXTS, ...TIMES];
const logs = withFixed(() => OWN_LOGS.map((id) => ({ id, note: words[id] })), sources.applications);

/** The browser's time zone need not be the server's. */
const instant = (local: string | undefined, second: string) =>
  local && (new Date(`${local}:${second}`).toJSON() ?? local);

export default function Log() {
  const { filters, page, setFilters } = useFilters();
  const [opened, setOpened] = useState<Shapes["LogEntry"]>();
  const appID = filters.log ?? "ai-agent";
  const search = {
    ...Object.fromEntries(TEXTS.map((name) => [name, filters[name]?.trim()])),
    appID,
    action: filters.action?.trim().toUpperCase(),
    sort: filters.sort,
    startTime: instant(filters.from, "00"),
    endTime: instant(filters.to, "59"),
  };
  const found = useAnswer("query_access_logs", { ...search, page, limit: PAGE_SIZE }, { keep: true });
  const isFiltered = FILTERS.some((name) => filters[name]);
  const isCut = (found.data?.total ?? 0) > EXPORTED;
  usePlace({ viewName: `access log ${appID}` });

  const actions = (
    <>
      <Picker
        attributes={{ "aria-label": words.log, required: true }}
        icon={ScrollText}
        source={logs}
        value={appID}
        onChange={(id) => setFilters({ log: String(id) })}
      />
      <Download file={`${appID}.csv`} get={() => send("export_entries", { ...search, limit: EXPORTED })}>
        {isCut ? words.exportFirst(count(EXPORTED)) : words.export}
      </Download>
    </>
  );
  return (
    <Page title={titles.log} actions={actions}>
      <LogTabs />
      <div class="audit-filters">
        {TEXTS.map((name) => (
          <SearchBox key={name} filter={name} label={words[name]} />
        ))}
      </div>
      <div class="row audit-period">
        {TIMES.map((name) => (
          <label key={name}>
            {words[name]}
            <input
              type="datetime-local"
              value={filters[name] ?? ""}
              onChange={(event) => setFilters({ [name]: event.currentTarget.value })}
            />
          </label>
        ))}
        {isFiltered && (
          <Button
            kind="quiet"
            onClick={() => setFilters(Object.fromEntries(FILTERS.map((name) => [name, ""])))}
          >
            {words.clear}
          </Button>
        )}
      </div>
      <Loaded query={found}>
        {({ accessLogs, total }) =>
          total ? (
            <>
              <Table
                label={titles.log}
                rows={accessLogs}
                keyOf={(row) => row.id}
                onOpen={setOpened}
                columns={[
                  { title: words.time, cell: timeOf, sort: "id" },
                  { title: words.username, cell: (row) => row.username },
                  { title: words.status, cell: (row) => <Status code={row.status} /> },
                  { title: words.action, cell: (row) => row.action, class: "minor" },
                  { title: words.resName, cell: (row) => row.resName, class: "mono" },
                  {
                    title: words.detail,
                    cell: (row) => row.tool ?? row.agent ?? row.matchedResource.permID ?? row.targetAppID,
                    class: "minor",
                  },
                  { title: words.ip, cell: (row) => row.ip, class: "minor" },
                ]}
              />
              <Pager total={total} />
            </>
          ) : isFiltered ? (
            <Empty icon={SearchX} title={common.nothingFound}>
              {words.wholeValues}
            </Empty>
          ) : (
            <Empty icon={ScrollText} title={words.noEntries}>
              {words.otherLogs}
            </Empty>
          )
        }
      </Loaded>
      {opened && <Entry entry={opened} onClose={() => setOpened(undefined)} />}
    </Page>
  );
}
