/** Short names for the API's types. `web/generate` writes `schema.d.ts`. */

import type { components } from "./schema";

type Schemas = components["schemas"];

export type Account = Schemas["User"] & Partial<Schemas["Token"]>;
export type Agent = Schemas["Agent"];
export type Alert = Schemas["Alert"];
export type AlertWithHistory = Schemas["AlertWithHistory"];
export type Channel = Schemas["Channel"];
export type Change = Schemas["AuditEntry"];
export type Changes = Schemas["Changes"];
export type Control = Schemas["Control"];
export type Difference = Schemas["Difference"];
export type End = Schemas["End"];
export type Entry = Schemas["Entry"];
export type FieldList = Schemas["FieldList"];
export type Fields = Schemas["Fields"];
export type FileStatus = Schemas["File"];
export type Invite = Schemas["Invite"];
export type Journey = Schemas["Journey"];
export type Log = Schemas["Log"];
export type LogList = Schemas["LogList"];
export type LogEvent = Schemas["Event"];
/** As `compact=true` gives it. */
export type LogOverview = Required<Omit<Schemas["LogOverview"], "minutes">>;
export type Master = Schemas["MasterStatus"];
export type Pattern = Schemas["Pattern"];
export type Preview = Schemas["Preview"];
export type Range = Schemas["Range"];
export type RemovedLog = Schemas["RemovedLog"];
export type SavedView = Schemas["View"];
export type Sender = Schemas["Sender"];
export type Session = Schemas["Session"];
export type StatsRow = Schemas["RowLine"]["row"];
export type Status = Schemas["Status"];
export type Supply = Schemas["Supply"];
export type SupplyList = Schemas["SupplyList"];
export type Trial = Schemas["Trial"];
export type Value = Fields[string];
export type Warned = Schemas["Warnings"];
