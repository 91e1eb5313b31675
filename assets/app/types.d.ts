// The API's replies, as far as the dashboard reads them. Only the type checker uses this file.

type Right = "read" | "create" | "write" | "manage" | "admin";
type Query = Record<string, string | number | boolean | null | undefined>;

interface Page<T> {
  items: T[];
  nextCursor: string | null;
}
interface Workspace {
  id: string;
  name: string;
  role: string | null;
}
interface Me {
  id: string;
  name: string;
  admin: boolean;
  workspace: Workspace | null;
  rights: Right[];
}
interface Context {
  me?: Me;
  link?: Link;
  devices: string[];
  systems: string[];
  countries: string[];
  unicodeHosts?: Record<string, string>;
}

interface Rule {
  when: Record<string, any>;
  url: string;
}
interface Variant {
  url: string;
  weight: number;
}

interface Link {
  id: string;
  code: string;
  domain: string | null;
  shortUrl: string;
  url: string;
  title: string | null;
  tags: string[];
  aliases: string[];
  status: "active" | "scheduled" | "expired" | "disabled" | "exhausted";
  barred?: true;
  clicks: number;
  createdAt: string;
  startsAt: string | null;
  expiresAt: string | null;
  disabled: boolean;
  fallbackUrl: string | null;
  forwardQuery: boolean;
  forwardPath: boolean;
  redirectStatus: number;
  cacheSeconds: number | null;
  hasPassword: boolean;
  maxClicks: number | null;
  confirm: boolean;
  rules: Rule[];
  variants: Variant[];
  deleteKey?: string;
}

interface Revision {
  at: string;
  by: string;
  changes: { field: string; from: any; to: any }[];
}

interface Trial {
  outcome: "target" | "rule" | "split" | "fallback" | "notFound" | "gone";
  asksPassword: boolean;
  asksConfirmation: boolean;
  destinations: { url: string; index: number | null; share: number }[];
}

interface Share {
  name: string;
  clicks: number;
}
interface Point {
  at: string;
  clicks: number;
}
type Interval = "hour" | "day" | "month";
type Breakdown =
  | "referrers"
  | "countries"
  | "devices"
  | "browsers"
  | "systems"
  | "languages"
  | "utmSources"
  | "utmMediums"
  | "utmCampaigns"
  | "served"
  | "botNames";
type Total = "clicks" | "visitors" | "scans" | "bots" | "undatedClicks";
type Stats = Record<Breakdown, Share[]> & Record<Total, number> & { interval: Interval; series: Point[] };

interface Click {
  at: string;
  linkId: string;
  shortUrl: string;
  referrer: string;
  country: string;
  device: string;
  browser: string;
  os: string;
  scan: boolean;
}

interface Member {
  id: string;
  name: string;
  email: string;
  role: string;
  joinedAt: string;
}
interface Invitation {
  id: string;
  role: string;
  email: string | null;
  expiresAt: string;
}

interface User {
  id: string;
  name: string;
  email: string;
  admin: boolean;
  active: boolean;
  banned: boolean;
  selfRegistered: boolean;
  createdAt: string;
}

interface Key {
  id: string;
  name: string;
  hint: string;
  scopes: string[];
  holder: string | null;
  expiresAt: string | null;
  lastUsedAt: string | null;
}

interface Domain {
  name: string;
  unicodeName: string;
  rootRedirect: string | null;
  notFoundRedirect: string | null;
  workspaces: string[];
  isDefault: boolean;
}
