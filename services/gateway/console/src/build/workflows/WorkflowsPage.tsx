import "./workflows.css";
import { Workflow } from "lucide-preact";
import type { Shapes } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { useFilters } from "../../ui/filters";
import { Empty, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { ChatLink } from "../ChatLink";
import { titles } from "../titles";
import { Graph } from "./Graph";
import { words } from "./words";

type Listed = Shapes["ListedWorkflow"];

export default function WorkflowsPage() {
  const listed = useAnswer("list_workflows", {});
  const { filters, setFilters } = useFilters();
  const all = listed.data?.items ?? [];
  const shown = all.find(({ kind, name }) => kind === filters.kind && name === filters.name) ?? all[0];
  const choice = (one: Listed) => (
    <button
      type="button"
      key={one.name}
      aria-current={one === shown}
      onClick={() => setFilters({ kind: one.kind, name: one.name })}
    >
      {one.label}
    </button>
  );
  return (
    <Page title={titles.workflows} actions={shown?.kind === "workflow" && <ChatLink agent={shown.name} />}>
      <Loaded query={listed}>
        {() =>
          shown ? (
            <div class="workflows">
              <nav aria-label={titles.workflows}>
                {[...Map.groupBy(all, ({ kind }) => kind)].map(([kind, ofKind]) => (
                  <div key={kind}>
                    <h2>{words[kind]}</h2>
                    {ofKind.map(choice)}
                  </div>
                ))}
              </nav>
              <div class="stack">
                <Graph key={`${shown.kind} ${shown.name}`} kind={shown.kind} name={shown.name} />
              </div>
            </div>
          ) : (
            <Empty icon={Workflow} title={words.none}>
              {words.how}
              <code>deputy apply examples/workflows</code>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
