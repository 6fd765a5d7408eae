import { Activity } from "lucide-preact";
import { useLocation } from "wouter-preact";
import type { Shapes } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { duration, moment } from "../../ui/format";
import { Empty, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { type Column, Table } from "../../ui/Table";
import { titles } from "../titles";
import { Outcome, tokens } from "./Outcome";
import { words } from "./words";

export default function RunsPage() {
  const [, navigate] = useLocation();
  const runs = useAnswer("list_runs", {});
  const columns: Column<Shapes["Run"]>[] = [
    { title: words.model, cell: (run) => run.model },
    { title: words.asked, cell: (run) => run.asked, class: "minor" },
    { title: words.outcome, cell: (run) => <Outcome of={run.outcome} /> },
    { title: words.time, cell: (run) => duration(run.seconds * 1000) },
    { title: words.tokens, cell: (run) => tokens(run.usage), class: "minor" },
    { title: words.began, cell: (run) => moment(run.began), class: "minor" },
  ];
  return (
    <Page title={titles.runs}>
      <Loaded query={runs}>
        {({ items }) =>
          items.length ? (
            <Table
              label={titles.runs}
              columns={columns}
              rows={items}
              keyOf={(run) => run.id}
              onOpen={(run) => navigate(`/build/runs/${run.id}`)}
            />
          ) : (
            <Empty icon={Activity} title={words.none}>
              {words.kept}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
