// The kinds that say what may be done in an application.

import { Folder, KeySquare, Route, ShieldCheck, UserSearch } from "lucide-preact";
import { useLocation } from "wouter-preact";
import { call, type Shapes } from "../api/client";
import { may, useMe } from "../api/session";
import { oneOf } from "../forms/Control";
import { Button } from "../ui/Button";
import { Badge } from "../ui/Notices";
import { about } from "./about";
import { created, idsColumn, type Kind, pick } from "./kind";
import { sources } from "./sources";
import { words } from "./words";

export const roles = (): Kind<Shapes["Role"]> => ({
  noun: words.role,
  about: about.roles,
  icon: ShieldCheck,
  list: (search) => call("list_roles", search).then(({ roles: rows, total }) => ({ rows, total })),
  operations: { create: "create_role", update: "update_role", remove: "delete_role" },
  key: "id",
  nameOf: (row) => row.name,
  columns: [
    { title: words.name, cell: (row) => row.name, sort: "name" },
    { title: words.id, cell: (row) => row.id, sort: "id", class: "mono" },
    idsColumn(words.permIDs, (row) => row.permIDs, "minor"),
    { title: words.description, cell: (row) => row.description, class: "minor" },
  ],
  fields: ["id", "name", "description", "permIDs"],
  hints: { id: about.id, permIDs: "" },
  controls: (app) => ({ permIDs: pick(sources.permissions, app, { many: true }) }),
});

function ShowHolders({ appID: app, id: permID, name }: Shapes["ListedPermission"]) {
  const [, navigate] = useLocation();
  const open = () => navigate(`/access/roles/holders?${new URLSearchParams({ app, permID })}`);
  return may(useMe(), "who_can") ? (
    <Button icon={UserSearch} label={words.whoHolds(name)} onClick={open} />
  ) : null;
}

export const permissions = (): Kind<Shapes["ListedPermission"]> => ({
  noun: words.permission,
  about: about.permissions,
  icon: KeySquare,
  list: (search) =>
    call("list_permissions", search).then(({ permissions: rows, total }) => ({ rows, total })),
  operations: { create: "create_permission", update: "update_permission", remove: "delete_permission" },
  key: "id",
  nameOf: (row) => row.name,
  columns: [
    { title: words.name, cell: (row) => row.name, sort: "name" },
    { title: words.id, cell: (row) => row.id, sort: "id", class: "mono" },
    { title: words.categoryID, cell: (row) => row.category?.name, class: "minor" },
    { title: words.description, cell: (row) => row.description, class: "minor" },
  ],
  fields: ["id", "name", "description", "categoryID"],
  hints: { id: about.id },
  controls: (app, row) => ({ categoryID: pick(sources.categories, app, { label: row?.category?.name }) }),
  actions: (row) => <ShowHolders {...row} />,
});

export const categories = (): Kind<Shapes["Category"]> => ({
  noun: words.category,
  about: about.categories,
  icon: Folder,
  list: (search) => call("list_categories", search).then(({ categorys: rows, total }) => ({ rows, total })),
  operations: { create: "create_category", update: "update_category", remove: "delete_category" },
  key: "id",
  nameOf: (row) => row.name,
  columns: [{ title: words.name, cell: (row) => row.name, sort: "name" }, created()],
  fields: ["name"],
});

type Resource = Shapes["Resource"];

export function Requirement({ permID }: { permID: string }) {
  return (
    <Badge tone={permID === "ALLOW_ALL" ? "good" : permID === "DENY_ALL" ? "bad" : undefined}>{permID}</Badge>
  );
}

export function resources(isRadix: boolean): Kind<Resource> {
  const matches: Resource["matchType"][] = isRadix ? ["radixtree"] : ["equal", "prefix", "suffix"];
  const conditions = (row: Resource) => [row.hosts, row.remoteAddrs, row.exprs].flatMap((list) => list ?? []);
  return {
    noun: words.resource,
    about: about.resources,
    icon: Route,
    list: (search) => call("list_resources", search).then(({ resources: rows, total }) => ({ rows, total })),
    operations: { create: "create_resource", update: "update_resource", remove: "delete_resource" },
    key: "id",
    nameOf: (row) => `${row.action} ${row.name}`,
    columns: [
      { title: words.resName, cell: (row) => row.name, sort: "name", class: "mono" },
      { title: words.matchType, cell: (row) => words[row.matchType], class: "minor" },
      { title: words.action, cell: (row) => row.action, class: "mono" },
      { title: words.permID, cell: (row) => <Requirement permID={row.permID} />, sort: "permID" },
      ...(isRadix ? [idsColumn(words.conditions, conditions, "minor")] : []),
      created(),
    ],
    fields: ["name", "matchType", "action", "permID"],
    more: isRadix ? { title: words.conditions, fields: ["hosts", "remoteAddrs", "exprs"] } : undefined,
    defaults: { matchType: matches[0], action: "ALL" },
    labels: { name: words.resName },
    hints: { name: isRadix ? about.pattern : "", permID: "" },
    controls: (app, row) => ({
      matchType: oneOf(
        [...new Set(row ? [...matches, row.matchType] : matches)].map((type) => [type, words[type]]),
      ),
      permID: pick(sources.requirements, app),
    }),
  };
}
