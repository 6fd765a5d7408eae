import "./audit.css";
import { may, useMe } from "../api/session";
import { Tabs } from "../ui/Tabs";
import { titles } from "./titles";

export function LogTabs() {
  const tabs = [
    { href: "/audit/log", title: titles.log },
    { href: "/audit/log/chain", title: titles.chain },
  ];
  return may(useMe(), "check_chain") ? <Tabs label={titles.audit} tabs={tabs} /> : null;
}
