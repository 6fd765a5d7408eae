import "./runs.css";
import { Box, Sparkles, Wrench } from "lucide-preact";
import { useState } from "preact/hooks";
import { useParams } from "wouter-preact";
import type { Shapes } from "../../api/client";
import { useAnswer } from "../../api/hooks";
import { Copyable } from "../../ui/Copy";
import { Dialog } from "../../ui/Dialog";
import { count, dollars, duration, moment } from "../../ui/format";
import { Failure, Loaded } from "../../ui/Notices";
import { Page } from "../../ui/Page";
import { titles } from "../titles";
import { Outcome, tokens } from "./Outcome";
import { type Node, type Step, spanOf, stepsOf } from "./steps";
import { words } from "./words";

export default function RunPage() {
  const { id = "" } = useParams();
  const run = useAnswer("get_run", { id });
  return (
    <Page title={run.data?.model ?? words.run} back={{ href: "/build/runs", title: titles.runs }}>
      <Loaded query={run}>{(trace) => <Timeline trace={trace} />}</Loaded>
    </Page>
  );
}

function Timeline({ trace }: { trace: Shapes["Trace"] }) {
  const [opened, open] = useState<Node>();
  const { usage, nodes } = trace;
  const seconds = Math.max(0, ...nodes.map((node) => node.start + node.seconds));
  const about = usage.estimated ? "≈ " : "";
  const facts = [
    [words.outcome, <Outcome key="" of={trace.outcome} />],
    [words.began, moment(trace.began)],
    [words.time, duration(seconds * 1000)],
    [words.input, about + count(usage.input)],
    [words.output, about + count(usage.output)],
    [words.cost, usage.cost === null ? "—" : dollars(usage.cost)],
  ];
  return (
    <>
      <dl class="run-facts card">
        {facts.map(([title, value]) => (
          <div key={title}>
            <dt>{title}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Failure error={trace.error && new Error(trace.error.message)} />
      <table class="timeline" aria-label={words.timeline}>
        <thead>
          <tr>
            <th>{words.step}</th>
            <th>{words.timeline}</th>
            <th>{words.time}</th>
            <th>{words.tokens}</th>
          </tr>
        </thead>
        <tbody>
          {stepsOf(nodes).map((step) => (
            <Row key={spanOf(step)} step={step} whole={seconds || 1} onOpen={open} />
          ))}
        </tbody>
      </table>
      {opened && <NodeDialog node={opened} onClose={() => open(undefined)} />}
    </>
  );
}

const ICONS = { node: Box, model: Sparkles, tool: Wrench };

function Row({ step, whole, onOpen }: { step: Step; whole: number; onOpen: (node: Node) => void }) {
  const { start, seconds, usage } = spanOf(step);
  const [kind, outcome] =
    "node" in step
      ? (["node", step.node.error ? "failed" : "ok"] as const)
      : [step.call.kind, step.call.outcome];
  const Icon = ICONS[kind];
  return (
    <tr class={`${kind} ${outcome}`}>
      <td>
        <div class="step" style={{ paddingLeft: `${step.depth * 14}px` }}>
          <Icon size={14} aria-hidden />
          {"node" in step ? (
            <button type="button" title={step.node.type} onClick={() => onOpen(step.node)}>
              {step.node.title || step.node.type}
            </button>
          ) : (
            <span>{step.call.name || words.modelCall}</span>
          )}
          {outcome !== "ok" && <Outcome of={outcome} />}
        </div>
      </td>
      <td>
        <div
          class="span"
          style={{ marginLeft: `${(start / whole) * 100}%`, width: `${(seconds / whole) * 100}%` }}
        />
      </td>
      <td>{duration(seconds * 1000)}</td>
      <td>{tokens(usage)}</td>
    </tr>
  );
}

function NodeDialog({ node, onClose }: { node: Node; onClose: () => void }) {
  const texts = [...Object.entries(node.input), [words.result, node.output ?? ""]].filter(([, text]) => text);
  return (
    <Dialog title={node.title || node.type} onClose={onClose} wide>
      <small>
        {[node.type, node.workflow, duration(node.seconds * 1000), tokens(node.usage)]
          .filter(Boolean)
          .join(" · ")}
      </small>
      <Failure error={node.error ? new Error(node.error) : null} />
      {texts.map(([title, text = ""]) => (
        <div class="field" key={title}>
          <h3>{title}</h3>
          <Copyable text={text} />
        </div>
      ))}
    </Dialog>
  );
}
