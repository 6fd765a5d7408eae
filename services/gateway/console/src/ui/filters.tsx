import { Search } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
// The router's own `useSearch` decodes once too often, which would turn a typed "%20" into a space.
import { navigate, useSearch } from "wouter-preact/use-browser-location";
import { common } from "./words";

const filtersIn = (search: string): Partial<Record<string, string>> =>
  Object.fromEntries(new URLSearchParams(search));

function setFilters(changes: Record<string, string | number | undefined>) {
  const all = Object.entries({ ...filtersIn(location.search), page: "", ...changes });
  const search = String(new URLSearchParams(all.filter(([, value]) => value) as string[][]));
  navigate(location.pathname + (search && `?${search}`), { replace: true });
}

/** A list's page, order and filters live in the address, so they survive a reload and can be shared. */
export function useFilters() {
  const filters = filtersIn(useSearch());
  return { filters, page: Math.max(1, Math.trunc(Number(filters.page)) || 1), setFilters };
}

const TYPING_MILLISECONDS = 200;

/** Sets a filter once typing pauses. `/` focuses the first on a page. */
export function SearchBox({ filter = "key", label = common.search }: { filter?: string; label?: string }) {
  const { filters, setFilters } = useFilters();
  const [text, setText] = useState(filters[filter] ?? "");
  const timer = useRef<number>();
  useEffect(() => setText(filters[filter] ?? ""), [filters[filter]]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function type(value: string) {
    setText(value);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => setFilters({ [filter]: value }), TYPING_MILLISECONDS);
  }
  return (
    <label class="search">
      <Search size={14} aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </label>
  );
}
