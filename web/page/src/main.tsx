/** Starts the page. */

import { render } from "preact";
import { App } from "./App";
import { followLinks } from "./address";
import { resumeSession } from "./session";
import { onKey } from "./shell/keys";

void resumeSession();
// A sign-in link pasted into an open tab changes only the fragment, so nothing reloads.
addEventListener("hashchange", resumeSession);
addEventListener("keydown", onKey);
followLinks();
render(<App />, document.body);
