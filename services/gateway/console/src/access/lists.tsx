import { useAnswer } from "../api/hooks";
import { ListPage } from "./ListPage";
import { applications, userRoles, users } from "./people";
import { categories, permissions, resources, roles } from "./rules";

export const Applications = () => <ListPage kind={applications()} isGlobal />;
export const Users = () => <ListPage kind={users()} isGlobal />;
export const UserRoles = () => <ListPage kind={userRoles()} />;
export const Roles = () => <ListPage kind={roles()} />;
export const Permissions = () => <ListPage kind={permissions()} />;
export const Categories = () => <ListPage kind={categories()} />;

export function Resources() {
  const { data } = useAnswer("get_resource_options", {});
  return <ListPage kind={resources(data?.rbacUseRadixTreeRouting ?? false)} />;
}
