import { keepPreviousData, QueryClient, useMutation, useQuery } from "@tanstack/preact-query";
import { useRef } from "preact/hooks";
import { type Answer, type Arguments, call, type Name } from "./client";

export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always", staleTime: 2000 },
    mutations: { networkMode: "always" },
  },
});

/** Any write may change any list, so all that is on screen is read again. */
export const refresh = () => queries.invalidateQueries();

interface Reading<T> {
  /** Show the last answer while the next loads, as a table does between pages. */
  keep?: boolean;
  /** How soon to ask again, given the last answer. */
  everySeconds?: (last: T | undefined) => number | undefined;
}

/** With `null` for arguments, nothing is asked. */
export function useAnswer<N extends Name>(name: N, given: Arguments<N> | null, how: Reading<Answer<N>> = {}) {
  return useQuery<Answer<N>>({
    queryKey: [name, given],
    queryFn: () => call(name, given as Arguments<N>),
    enabled: given !== null,
    placeholderData: how.keep ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => (how.everySeconds?.(state.data) ?? 0) * 1000,
  });
}

export async function write<N extends Name>(name: N, given: Arguments<N>) {
  const answer = await call(name, given);
  void refresh();
  return answer;
}

/** Runs something that can fail, and tracks `isPending` and `error`. */
export function useAction<Input = void, Output = unknown>(act: (input: Input) => Promise<Output>) {
  // The library takes a new function only after the next paint, and a quick Enter comes before that.
  const latest = useRef(act);
  latest.current = act;
  return useMutation({ mutationFn: (input: Input) => latest.current(input) });
}
