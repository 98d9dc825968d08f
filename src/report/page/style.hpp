#pragma once

#include <string_view>

namespace ibdoctor::report {

// Each state has a sign and a shape as well as a colour, for readers who cannot tell colours apart, and for printers.
inline constexpr std::string_view k_page_style = R"(
:root { color-scheme: light dark; --text: #1c2430; --faint: #56606e; --page: #fff; --panel: #f1f3f6; --rule: #d5d9e0;
  --link: #0b57d0; --good: #cfe8d6; --quiet: #e3e5e9; --dead: #30343b; --bad: #c0262d }
@media screen and (prefers-color-scheme: dark) {
  :root { --text: #e2e6ec; --faint: #a3adba; --page: #14181e; --panel: #20262f; --rule: #39414d; --link: #8ab4f8;
    --good: #24482f; --quiet: #333a45; --dead: #e2e6ec; --bad: #ff7b76 } }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 72rem;
  margin: 1.2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.3rem } h2 { font-size: 1.1rem; margin: 1.4rem 0 .5rem } h3 { font-size: 1rem; margin: 0 0 .4rem }
a { color: var(--link) } :focus-visible { outline: 3px solid var(--link); outline-offset: 1px }
pre { font: 13px/1.4 ui-monospace, monospace; white-space: pre-wrap; margin: 0 }
.hint { color: var(--faint); font-size: 13px; margin: .4rem 0 }
.healthy, .works { --c: var(--good); --t: var(--text); --sign: "" }
.warning, .slow { --c: #f2b234; --t: #1c2430; --sign: "\25B2\A0"; --shape: polygon(50% 0, 100% 100%, 0 100%) }
.error, .fails { --c: var(--bad); --t: var(--page); --sign: "\2716\A0";
  --shape: polygon(22% 0, 50% 28%, 78% 0, 100% 22%, 72% 50%, 100% 78%, 78% 100%, 50% 72%, 22% 100%, 0 78%, 28% 50%, 0 22%) }
.unreachable { --c: var(--dead); --t: var(--page); --sign: "\25CF\A0"; --shape: circle(50%) }
.not-checked, .not-tested, .note { --c: var(--quiet); --t: var(--text); --sign: "\2013\A0"; --shape: inset(40% 25%) }
#verdict, #node { background: var(--panel); padding: .7rem 1rem; border-radius: 4px }
#verdict { border-left: 6px solid var(--c) } #verdict strong { font-size: 1.25rem } #verdict p { margin: .2rem 0 0 }
.keys { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center; margin: .4rem 0 }
input, button { font: inherit; color: inherit; background: var(--page); border: 1px solid var(--rule); border-radius: 4px }
input { padding: .2rem .5rem; width: 16rem; max-width: 100%; margin-left: auto }
button { font-size: 12px; padding: .1rem .5rem; cursor: pointer }
.map { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, var(--letters) * 1ch + 1.5rem), 1fr));
  gap: 3px; margin: .6rem 0; font-size: 13px }
.map a, .key { background: var(--c); color: var(--t); text-decoration: none }
.map:not(.dense) a, .key { padding: .1rem; border-radius: 3px; text-align: center }
.key { padding: .1rem .45rem; font-size: 13px } .map:not(.dense) a::before, .key::before { content: var(--sign) }
#nodes { cursor: pointer } #nodes a { scroll-margin-bottom: 42vh }
.dense { grid-template-columns: repeat(auto-fill, 8px); grid-auto-rows: 8px; gap: 1px; font-size: 0 }
/* Until the map has been read to its end, each new piece would have it laid out again. */
#nodes:last-child { display: none }
.dense a:not(.healthy, .works) { position: relative; background: none }
.dense a:not(.healthy, .works)::before { content: ""; position: absolute; inset: -3px; background: var(--c);
  clip-path: var(--shape) }
.dense .not-checked, .dense .not-tested { --c: var(--faint) } .dense .healthy.found { background: var(--link) }
.map:not(.dense) .found, .found:not(.healthy) { outline: 2px solid var(--link) }
#nodes .chosen { outline: 2px solid var(--text); position: relative; z-index: 1 }
#nodes :focus-visible { outline: 3px solid var(--link); position: relative; z-index: 1 }
#node { position: sticky; bottom: 0; z-index: 2; max-height: 40vh; overflow: auto; border: 1px solid var(--rule);
  box-shadow: 0 -4px 0 var(--page) }
#node td { white-space: nowrap }
#node ul { margin: .4rem 0; padding-left: 1.2rem }
article { border-left: 5px solid var(--c); padding: .3rem .9rem; margin: 1rem 0; content-visibility: auto;
  contain-intrinsic-size: auto 8rem }
article:target { background: var(--panel) }
dl { display: grid; grid-template-columns: 3.5rem minmax(0, 1fr); gap: .2rem; margin: 0; align-items: baseline }
dt { color: var(--faint) }
dd { margin: 0; max-height: 16rem; overflow: auto } dd p { margin: 0 }
.line { display: flex; gap: .6rem; align-items: baseline; background: var(--panel); padding: .25rem .5rem; margin: .15rem 0;
  border-radius: 4px }
.line pre { flex: 1; min-width: 0 } .line button { flex: none }
.scroll { overflow-x: auto } table { border-collapse: collapse; overflow-wrap: normal }
td, th { text-align: left; vertical-align: top; padding: .2rem .9rem .2rem 0 }
.rows td { border-top: 1px solid var(--rule) } .rows td:last-child { overflow-wrap: anywhere; min-width: 11rem }
.heat td { background: var(--c, var(--panel)); color: var(--t); border: 1px solid var(--page); padding: .15rem .3rem;
  font-size: 12px; text-align: center; white-space: nowrap }
.heat td::before { content: var(--sign) }
.heat th { font-size: 12px; font-weight: normal } .heat thead th { writing-mode: vertical-rl; padding: .3rem 0;
  vertical-align: middle }
svg { width: 100%; min-width: 44rem; font-size: 11px } svg text { fill: var(--text) }
svg rect { fill: var(--c); stroke: var(--faint); stroke-width: .5 } svg a text { fill: var(--t); text-anchor: middle }
svg path { stroke: var(--rule); fill: none } svg .bad { stroke: var(--c); stroke-width: 3 } svg .absent { stroke-dasharray: 6 4 }
svg text.name { fill: var(--text); font-weight: bold; paint-order: stroke; stroke: var(--page); stroke-width: 3 }
@media (max-width: 40rem) { table { font-size: 13px } td, th { padding-right: .5rem } input { width: 100% }
  article { padding-right: 0 } dl { display: block } dt { margin-top: .3rem } }
@media (forced-colors: active) { .map a, .key, .heat td { forced-color-adjust: none } }
@media print { input, button, #found, #node, #nodes + .hint { display: none } .map a { outline: none !important }
  .dense .healthy.found { background: var(--c) } body { font-size: 12px } h2 { break-after: avoid }
  .dense .warning, .dense .slow { --c: #9a6400 }
  .map a, tr, .line { break-inside: avoid } article { content-visibility: visible; break-inside: avoid }
  dd, .scroll { max-height: none; overflow: visible } svg { min-width: 0 } }
)";

}  // namespace ibdoctor::report
