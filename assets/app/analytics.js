// The workspace's overview.

import { offerTags } from "./scope.js";
import { showStats } from "./stats.js";

showStats();
offerTags();
