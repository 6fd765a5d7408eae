import { useQuery } from "@tanstack/preact-query";
import { type Answer, call, hasExpired, type Name } from "./client";
import { loadDocument } from "./document";
import { queries } from "./hooks";

export type Me = Answer<"whoami">;

/** Who is signed in, or null. */
export function useSession() {
  return useQuery({
    queryKey: ["session"],
    async queryFn(): Promise<Me | null> {
      await loadDocument();
      const me = (await call("get_sign_in", {})).me as Me | null;
      const before = queries.getQueryData<Me | null>(["session"]);
      // Another tab may have signed someone else in, and what is cached here is not theirs.
      if (me && before && (me.environment !== before.environment || me.user.id !== before.user.id)) {
        location.reload();
      }
      hasExpired.value = Boolean(before && !me);
      return me ?? before ?? null;
    },
  });
}

// The library looks again only when a hidden tab is shown, which misses two windows side by side.
addEventListener("focus", () => queries.invalidateQueries({ queryKey: ["session"] }));

/** For pages, which are shown only to someone who is signed in. */
export const useMe = () => useSession().data as Me;

/** The server says what is open to whom, and checks again on each call. */
export const may = (me: Me, operation: Name) => me.operations.includes(operation);

export async function signOut() {
  await call("sign_out", {});
  sessionStorage.clear();
  location.assign("/");
}
