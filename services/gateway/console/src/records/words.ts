import { translated } from "../ui/translate";

export const words = translated({
  apps: ["Apps", "应用", "アプリ"],
  objects: ["Objects", "对象", "オブジェクト"],
  noApp: [
    "There is no such app or object, or it is not open to you.",
    "此应用或对象不存在，或你无权访问。",
    "このアプリまたはオブジェクトは存在しないか、利用する権限がありません。",
  ],
  noObjects: [
    "This app has no records for you.",
    "此应用中没有你可用的记录。",
    "このアプリに利用できるレコードはありません。",
  ],
  ask: ["Ask its agent", "询问它的智能体", "エージェントに質問"],
  newOne: [
    (what: string) => `New ${what}`,
    (what: string) => `新建${what}`,
    (what: string) => `${what}を作成`,
  ],
  none: ["No records yet", "还没有记录", "レコードはまだありません"],
  onlyYours: ["You see only your own.", "你只能看到自己的记录。", "自分のレコードだけが表示されます。"],
  onlyAdd: [
    "You may add records here, but not read them.",
    "你可以在此添加记录，但不能查看。",
    "ここではレコードを追加できますが、閲覧はできません。",
  ],
  created: ["Created", "创建时间", "作成日時"],
  updated: ["Updated", "更新时间", "更新日時"],
  yes: ["Yes", "是", "はい"],
  no: ["No", "否", "いいえ"],
  deleteIt: ["Delete this record?", "删除此记录？", "このレコードを削除しますか？"],
  noRecord: [
    "There is no such record, or it is not open to you.",
    "此记录不存在，或你无权查看。",
    "このレコードは存在しないか、閲覧する権限がありません。",
  ],
  back: ["Back to the list", "返回列表", "一覧に戻る"],
});
