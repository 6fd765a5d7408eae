import type { Shapes } from "../../api/client";

export type Node = Shapes["TraceNode"];
export type Step = { depth: number } & ({ node: Node } | { call: Shapes["TraceCall"] });

export const spanOf = (step: Step) => ("node" in step ? step.node : step.call);

/** Each node, followed by its calls and its sub-workflows' nodes in the order that they began. */
export function stepsOf(nodes: Node[]): Step[] {
  const paths = new Set(nodes.map(({ path }) => path));
  const children = Map.groupBy(nodes, ({ path }) => parentOf(path, paths));
  function under(path: string, calls: Node["calls"], depth: number): Step[] {
    const own: Step[] = [
      ...calls.map((call) => ({ depth, call })),
      ...(children.get(path) ?? []).map((node) => ({ depth, node })),
    ];
    return own
      .sort((one, other) => spanOf(one).start - spanOf(other).start)
      .flatMap((step) =>
        "node" in step ? [step, ...under(step.node.path, step.node.calls, depth + 1)] : step,
      );
  }
  return under("", [], 0);
}

/** A node's path is its parent's, and more parts. */
function parentOf(path: string, paths: Set<string>): string {
  const shorter = path.split("_").slice(0, -1).join("_");
  return !shorter || paths.has(shorter) ? shorter : parentOf(shorter, paths);
}
