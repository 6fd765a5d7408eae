// The kinds that say who there is, and what they are given.

import { AppWindow, UserCheck, Users } from "lucide-preact";
import { call, Refusal, type Shapes } from "../api/client";
import { oneOf } from "../forms/Control";
import { moment } from "../ui/format";
import { Badge } from "../ui/Notices";
import { about } from "./about";
import { Identity } from "./Identity";
import { created, idsColumn, type Kind, pick } from "./kind";
import { ResetPassword, ShowSecret } from "./secrets";
import { sources } from "./sources";
import { words } from "./words";

export const applications = (): Kind<Shapes["Application"]> => ({
  noun: words.application,
  about: about.applications,
  icon: AppWindow,
  list: (search) =>
    call("list_applications", search).then(({ applications: rows, total }) => ({ rows, total })),
  operations: { create: "create_application", update: "update_application", remove: "delete_application" },
  key: "id",
  nameOf: (row) => row.name,
  columns: [
    { title: words.name, cell: (row) => row.name, sort: "name" },
    { title: words.id, cell: (row) => row.id, sort: "id", class: "mono" },
    { title: words.description, cell: (row) => row.description, class: "minor" },
    created(),
  ],
  fields: ["id", "name", "description", "secret"],
  hints: { id: about.id, secret: about.secret },
  takesAlong: about.deletingApplication,
  actions: (row) => <ShowSecret id={row.id} name={row.name} />,
});

export const users = (): Kind<Shapes["User"]> => ({
  noun: words.user,
  about: "",
  icon: Users,
  list: (search) => call("list_users", search).then(({ userInfos: rows, total }) => ({ rows, total })),
  operations: { create: "create_user", update: "update_user", remove: "delete_user" },
  key: "id",
  nameOf: (row) => row.username,
  columns: [
    { title: words.username, cell: (row) => row.username, sort: "username" },
    { title: words.nickname, cell: (row) => row.nickname, sort: "nickname", class: "minor" },
    {
      title: words.manager,
      cell: (row) => (
        <>
          <Badge tone={row.manager ? "accent" : undefined}>{words[row.manager ?? "regular"]}</Badge>{" "}
          {row.status !== 0 && <Badge tone="bad">{words.disabled}</Badge>}
        </>
      ),
    },
    idsColumn(words.appIDs, (row) => row.appIDs, "minor"),
    { title: words.email, cell: (row) => row.email, class: "minor" },
    { title: words.lastLogin, cell: (row) => moment(row.lastLogin), class: "minor" },
  ],
  fields: ["username", "nickname", "password", "appIDs", "manager", "status"],
  more: { title: words.contact, fields: ["email", "tel"] },
  hints: { password: about.password, manager: about.manager, status: "" },
  controls: () => ({
    appIDs: pick(sources.applications, "", { many: true }),
    manager: oneOf([
      [null, words.regular],
      ["admin", words.admin],
      ["super", words.super],
    ]),
    status: oneOf([
      [0, words.active],
      [-1, words.disabled],
    ]),
  }),
  takesAlong: about.deletingUser,
  actions: (row) => (
    <>
      <Identity id={row.id} name={row.username} />
      <ResetPassword id={row.id} name={row.username} />
    </>
  ),
});

const holderOf = (row: Shapes["ListedUserRole"]) => row.username ?? `#${row.userID}`;

export const userRoles = (): Kind<Shapes["ListedUserRole"]> => ({
  noun: words.grant,
  about: about.userRoles,
  icon: UserCheck,
  list: (search) => call("list_user_roles", search).then(({ userRoles: rows, total }) => ({ rows, total })),
  operations: { create: "set_user_roles", update: "set_user_roles", remove: "delete_user_roles" },
  key: "userID",
  nameOf: (row) => words.grantsOf(holderOf(row)),
  columns: [
    { title: words.userID, cell: holderOf, sort: "userID" },
    idsColumn(words.roleIDs, (row) => row.roleIDs),
    idsColumn(words.directPermissions, (row) => row.permIDs, "minor"),
    { title: words.changed, cell: (row) => moment(row.updateTime), sort: "updateTime", class: "minor" },
  ],
  fields: ["userID", "roleIDs", "permIDs"],
  labels: { permIDs: words.directPermissions },
  controls: (app) => ({
    userID: pick(sources.users, app),
    roleIDs: pick(sources.roles, app, { many: true }),
    permIDs: pick(sources.permissions, app, { many: true }),
  }),
  // One operation both makes and replaces grants, so a new one would silently take the old away.
  async check({ appID, userID }, row) {
    if (row) return;
    const { userRole } = await call("get_user_roles", { appID: String(appID), userID: Number(userID) });
    if (userRole.roleIDs?.length || userRole.permIDs?.length)
      throw new Refusal(words.hasGrants, 409, "", "userID");
  },
});
