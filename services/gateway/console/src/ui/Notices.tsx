import type { UseQueryResult } from "@tanstack/preact-query";
import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { common } from "./words";

export function Failure({ error, retry }: { error: Error | null | undefined; retry?: () => unknown }) {
  if (!error) return null;
  return (
    <div class="failure" role="alert">
      <CircleAlert size={16} aria-hidden />
      <span>{error.message}</span>
      {retry && <Button onClick={() => retry()}>{common.retry}</Button>}
    </div>
  );
}

export function Loading() {
  return <output class="loading" aria-label={common.loading} />;
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <props.icon size={28} strokeWidth={1.5} aria-hidden />
      <strong>{props.title}</strong>
      {props.children}
    </div>
  );
}

/** Shows a query's failure or its wait, and then its answer. */
export function Loaded<T>(props: { query: UseQueryResult<T>; children: (answer: T) => ComponentChildren }) {
  const { data, error, refetch } = props.query;
  return (
    <>
      <Failure error={error} retry={refetch} />
      {data === undefined ? !error && <Loading /> : props.children(data)}
    </>
  );
}

export type Tone = "good" | "bad" | "warn" | "accent";

export function Badge({ tone, children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone ?? ""}`}>{children}</span>;
}
