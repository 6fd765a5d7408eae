import { Plus, SearchX, WandSparkles } from "lucide-preact";
import { Link, Redirect, useLocation, useParams } from "wouter-preact";
import type { Shapes } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { SearchBox, useFilters } from "../../ui/filters";
import { Empty, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { type Column, Table } from "../../ui/Table";
import { Tabs } from "../../ui/Tabs";
import { common } from "../../ui/words";
import { ChatLink } from "../ChatLink";
import { titles } from "../titles";
import { isKind, KINDS, type Kind, NEW, pathOf } from "./kinds";
import { labels } from "./labels";
import { about, newOne, plural, words } from "./words";

export default function ListPage() {
  const { kind } = useParams();
  if (!isKind(kind)) return <Redirect to={pathOf("agent")} replace />;
  const tabs = Object.keys(KINDS)
    .filter(isKind)
    .map((one) => ({ href: pathOf(one), title: plural[one] }));
  return (
    <Page
      title={titles.definitions}
      actions={
        <>
          <ChatLink agent="builder" icon={WandSparkles} title={words.builder} />
          <Link class="button primary" href={pathOf(kind, NEW)}>
            <Plus size={16} aria-hidden />
            {newOne[kind]}
          </Link>
        </>
      }
    >
      <Tabs label={words.kinds} tabs={tabs} />
      <List kind={kind} />
    </Page>
  );
}

function List({ kind }: { kind: Kind }) {
  const [, navigate] = useLocation();
  const listed = useAnswer("list_metadata", { kind });
  const search = useFilters().filters.key?.toLowerCase() ?? "";
  const columns: Column<Shapes["ListedDefinition"]>[] = [
    { title: labels.label, cell: (row) => row.label },
    { title: labels.name, cell: (row) => <code>{row.name}</code>, class: "minor" },
    { title: words.file, cell: (row) => row.file ?? "—", class: "minor" },
    { title: words.version, cell: (row) => row.version, class: "minor" },
  ];
  return (
    <Loaded query={listed}>
      {({ items }) => {
        const rows = items.filter((row) => `${row.name} ${row.label}`.toLowerCase().includes(search));
        if (!items.length) {
          return (
            <Empty icon={KINDS[kind].icon} title={about[kind]}>
              {words.howToStart}
            </Empty>
          );
        }
        return (
          <>
            <SearchBox />
            {rows.length ? (
              <Table
                label={plural[kind]}
                columns={columns}
                rows={rows}
                keyOf={(row) => row.name}
                onOpen={(row) => navigate(pathOf(kind, row.name))}
                actions={kind === "agent" ? (row) => <ChatLink agent={row.name} kind="quiet" /> : undefined}
              />
            ) : (
              <Empty icon={SearchX} title={common.nothingFound} />
            )}
          </>
        );
      }}
    </Loaded>
  );
}
