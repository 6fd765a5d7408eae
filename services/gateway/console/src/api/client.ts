import { signal } from "@preact/signals";
import { common } from "../ui/words";
import { routeOf } from "./document";
import type { components, operations } from "./schema";

export type Name = keyof operations;
export type Shapes = components["schemas"];

type Given<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;
type JsonOf<T> = T extends { content: { "application/json": infer Body } } ? Body : unknown;
type Unwrapped<T> = T extends { ok: boolean; reason: string; data?: infer Data } ? NonNullable<Data> : T;

/** An operation's path, query and body arguments, as one object. */
export type Arguments<N extends Name> = Given<operations[N]["parameters"]["path"]> &
  Given<operations[N]["parameters"]["query"]> &
  JsonOf<Given<operations[N]["requestBody"]>>;
export type Answer<N extends Name> = operations[N]["responses"] extends { 200: infer Ok }
  ? Unwrapped<JsonOf<Ok>>
  : never;

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly code: string,
    readonly field?: string,
  ) {
    super(message);
  }
}

/** The server no longer takes the cookie. The page stays, so that nothing typed is lost. */
export const hasExpired = signal(false);

/** For streams, uploads and downloads. With a `body`, the arguments go in the query string. */
export async function send<N extends Name>(
  name: N,
  given: Arguments<N>,
  options: Pick<RequestInit, "signal" | "body"> = {},
): Promise<Response> {
  const { method, path } = routeOf(name);
  const rest: Record<string, unknown> = { ...(given as object) };
  const url = path.replace(/\{(\w+)\}/g, (_, key: string) => {
    const value = encodeURIComponent(String(rest[key]));
    delete rest[key];
    return value;
  });
  const inQuery = method === "GET" || options.body !== undefined;
  const response = await fetch(inQuery ? url + query(rest) : url, {
    method,
    // The gateway takes the cookie only with this header, which another site cannot add.
    headers: { "x-deputy-console": "1", ...(!inQuery && { "content-type": "application/json" }) },
    body: inQuery ? undefined : JSON.stringify(rest),
    ...options,
  }).catch((error: Error) => {
    throw error.name === "AbortError" ? error : new Refusal(common.unreachable, 0, "ERR_UNREACHABLE");
  });
  if (response.ok) return response;
  const refusal = refusalIn(await response.json().catch(() => ({})), response.status);
  if (!refusal.code.startsWith("ERR_TOKEN_")) throw refusal;
  hasExpired.value = true;
  throw new Refusal(common.signedOut, refusal.status, refusal.code); // the server's words are about headers
}

export async function call<N extends Name>(name: N, given: Arguments<N>, signal?: AbortSignal) {
  const body = await (await send(name, given, { signal })).json();
  return (routeOf(name).path.startsWith("/wolf/") ? body.data : body) as Answer<N>;
}

function query(values: Record<string, unknown>) {
  const pairs = Object.entries(values)
    .filter(([, value]) => value !== undefined && value !== null && value !== "")
    .map(([key, value]) => [key, typeof value === "object" ? JSON.stringify(value) : String(value)]);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

interface Problem {
  error?: { message: string; code: string; param?: string };
}

function refusalIn({ error }: Problem, status: number) {
  const message = error?.message ?? `${common.unreachable} (HTTP ${status})`;
  return new Refusal(message, status, error?.code ?? "", error?.param ?? undefined);
}
