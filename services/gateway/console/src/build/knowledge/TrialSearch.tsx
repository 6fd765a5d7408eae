import "./knowledge.css";
import { useState } from "preact/hooks";
import { useAnswer } from "../../api/hooks";
import { Button } from "../../ui/Button";
import { Badge, Loaded } from "../../ui/Notices";
import { common } from "../../ui/words";
import { words } from "./words";

/** Only on Enter, since each search is logged and may cost an embedding. */
export function TrialSearch({ index }: { index?: string }) {
  const [query, setQuery] = useState("");
  const found = useAnswer("search_knowledge", query ? { query, sourceIds: index ? [index] : [] } : null);

  function search(event: Event) {
    event.preventDefault();
    setQuery(String(new FormData(event.currentTarget as HTMLFormElement).get("query")).trim());
  }

  return (
    <>
      <form class="trial row" onSubmit={search}>
        <input
          type="search"
          name="query"
          aria-label={words.trial}
          placeholder={words.trial}
          onInput={(event) => event.currentTarget.value || setQuery("")}
        />
        <Button type="submit">{common.search}</Button>
      </form>
      {query && (
        <Loaded query={found}>
          {({ hits, mode }) => (
            <section class="hits" aria-label={words.trial}>
              <small>{hits.length ? words[mode] : common.nothingFound}</small>
              {hits.map((hit) => (
                <article class="card" key={hit}>
                  <div class="row">
                    <strong>{hit.source}</strong>
                    {!index && <Badge>{hit.sourceId}</Badge>}
                    <Badge tone="accent">{hit.score.toFixed(2)}</Badge>
                  </div>
                  <p>{hit.snippet}</p>
                </article>
              ))}
            </section>
          )}
        </Loaded>
      )}
    </>
  );
}
