import "./fact-list.css";
import type { ComponentChildren } from "preact";

/** Names and their values. One with no value is left out. */
export function FactList({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="fact-list">
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
