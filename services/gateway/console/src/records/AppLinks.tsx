import { LayoutGrid } from "lucide-preact";
import { useAnswer } from "../api/hooks";
import { NavLink } from "../shell/Navigation";
import { words } from "./words";

export function AppLinks() {
  const apps = useAnswer("list_apps", {}).data?.items;
  if (!apps?.length) return null;
  return (
    <>
      <h2>{words.apps}</h2>
      {apps.map(({ name, label }) => (
        <NavLink key={name} href={`/apps/${name}`} icon={LayoutGrid}>
          <span>{label}</span>
        </NavLink>
      ))}
    </>
  );
}
