import { useQuery } from "@tanstack/preact-query";
import type { ComponentType } from "preact";
import { Failure, Loading } from "../ui/Notices";

/** A component whose code is fetched when it is first shown. */
export function OnDemand({ name, load }: { name: string; load: () => Promise<{ default: ComponentType }> }) {
  const { data, error } = useQuery({ queryKey: ["code", name], queryFn: load, staleTime: "static" });
  if (data) return <data.default />;
  // After an upgrade the old files are gone, and only a reload finds the new ones.
  return error ? <Failure error={error} retry={() => location.reload()} /> : <Loading />;
}
