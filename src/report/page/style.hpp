#pragma once

#include <string_view>

namespace ibdoctor::report {

// Each state has a sign and a shape as well as a colour, for readers who cannot tell colours apart, and for printers.
inline constexpr std::string_view k_page_style = R"(
:root { color-scheme: light dark; --text: #1c2430; --faint: #56606e; --page: #fff; --panel: #f1f3f6; --rule: #d5d9e0;
  --link: #0b57d0; --good: #cfe8d6; --quiet: #e3e5e9; --dead: #30343b }
@media screen and (prefers-color-scheme: dark) {
  :root { --text: #e2e6ec; --faint: #a3adba; --page: #14181e; --panel: #20262f; --rule: #39414d; --link: #8ab4f8;
    --good: #24482f; --quiet: #333a45; --dead: #e2e6ec } }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 72rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.3rem } h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem } h3 { font-size: 1rem; margin: 0 0 .4rem }
a { color: var(--link) } :focus-visible { outline: 3px solid var(--link); outline-offset: 1px; z-index: 2 }
pre { font: 13px/1.4 ui-monospace, monospace; white-space: pre-wrap; margin: 0 }
.hint { color: var(--faint); font-size: 13px; margin: .4rem 0 }
.healthy, .works { --c: var(--good); --t: var(--text); --sign: "" }
.warning, .slow { --c: #f2b234; --t: #1c2430; --sign: "\25B2\A0"; --shape: polygon(50% 0, 100% 100%, 0 100%) }
.error, .fails { --c: #c0262d; --t: #fff; --sign: "\2716\A0"; --shape: polygon(50% 0, 100% 50%, 50% 100%, 0 50%) }
.unreachable { --c: var(--dead); --t: var(--page); --sign: "\25CF\A0"; --shape: circle(50%) }
.not-checked, .not-tested, .note { --c: var(--quiet); --t: var(--text); --sign: "?\A0"; --shape: inset(35% 0) }
#verdict, #node { background: var(--panel); padding: .7rem 1rem; border-radius: 4px }
#verdict { border-left: 6px solid var(--c) } #verdict strong { font-size: 1.25rem } #verdict p { margin: .2rem 0 0 }
.keys { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center; margin: .4rem 0 }
input, button { font: inherit; color: inherit; background: var(--page); border: 1px solid var(--rule); border-radius: 4px }
input { padding: .2rem .5rem; width: 16rem; max-width: 100% } button { font-size: 12px; padding: .1rem .5rem; cursor: pointer }
.map { display: flex; flex-wrap: wrap; gap: 3px; margin: .6rem 0 }
.map a, .key { background: var(--c); color: var(--t); padding: .1rem .45rem; border-radius: 3px; font-size: 13px;
  text-decoration: none; cursor: pointer }
.key { cursor: auto } .map:not(.dense) a::before, .key::before { content: var(--sign) }
.dense { gap: 1px } .dense a { width: 8px; height: 8px; padding: 0; border-radius: 0; font-size: 0 }
.dense a:not(.healthy, .works, .found, .chosen, :focus) { clip-path: var(--shape) }
.dense .warning, .dense .slow, .dense .error, .dense .fails, .dense .unreachable { scale: 1.6 }
.dense .not-checked, .dense .not-tested { background: var(--faint) }
.map .found, .map .chosen { outline: 2px solid var(--link); z-index: 1 }
#node ul { margin: .4rem 0; padding-left: 1.2rem }
article { border-left: 5px solid var(--c); padding: .3rem .9rem; margin: 1rem 0; content-visibility: auto;
  contain-intrinsic-size: auto 8rem }
article:target { background: var(--panel) }
dl { display: grid; grid-template-columns: 3.5rem minmax(0, 1fr); gap: .2rem; margin: 0 } dt { color: var(--faint) }
dd { margin: 0; max-height: 16rem; overflow: auto } dd p { margin: 0 }
.line { display: flex; gap: .6rem; align-items: start; background: var(--panel); padding: .25rem .5rem; margin: .15rem 0;
  border-radius: 4px }
.line pre { flex: 1; min-width: 0 } .line button { flex: none }
.scroll { overflow-x: auto } table { border-collapse: collapse; overflow-wrap: normal }
td, th { text-align: left; vertical-align: top; padding: .2rem .9rem .2rem 0 }
.rows td { border-top: 1px solid var(--rule) } .rows td:last-child { overflow-wrap: anywhere; min-width: 11rem }
.heat td { background: var(--c, var(--panel)); color: var(--t); border: 1px solid var(--page); padding: .15rem .3rem;
  font-size: 12px; text-align: center; white-space: nowrap }
.heat td::before { content: var(--sign) }
.heat th { font-size: 12px; font-weight: normal } .heat thead th { writing-mode: vertical-rl; padding: .3rem 0 }
svg { width: 100%; min-width: 44rem; font-size: 11px } svg text { fill: var(--text) }
svg rect { fill: var(--c); stroke: var(--faint); stroke-width: .5 } svg a text { fill: var(--t); text-anchor: middle }
svg path { stroke: var(--rule); fill: none } svg .bad { stroke: var(--c); stroke-width: 2.5 } svg .absent { stroke-dasharray: 6 4 }
svg text.name { fill: var(--text); font-weight: bold; paint-order: stroke; stroke: var(--page); stroke-width: 3 }
@media print { input, button, .hint + #node, .map + .hint { display: none } article { content-visibility: visible; break-inside: avoid }
  dd, .scroll { max-height: none; overflow: visible } svg { min-width: 0 } }
)";

}  // namespace ibdoctor::report
