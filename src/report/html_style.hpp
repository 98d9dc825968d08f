#pragma once

#include <string_view>

namespace ibdoctor::report {

// The states differ in lightness too, for readers who cannot tell red from green.
inline constexpr std::string_view k_page_style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2rem } h3 { font-size: 1rem; margin: 0 0 .4rem }
pre, code { font: 13px/1.4 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; margin: 0 }
pre.lines, #verdict { background: #f1f3f6; padding: .6rem .9rem; border-radius: 4px }
.healthy, .works { --c: #b5dfc0; --t: #123 } .warning, .slow { --c: #f2b234; --t: #123 }
.error, .fails { --c: #c0262d; --t: #fff } .unreachable { --c: #30343b; --t: #fff }
.not-checked, .not-tested, .note { --c: #d9dce1; --t: #345 }
.map { display: flex; flex-wrap: wrap; gap: 3px; margin: .6rem 0 }
.map a, .key { background: var(--c); color: var(--t); padding: .1rem .45rem; border-radius: 3px; font-size: 13px;
  text-decoration: none }
.dense { gap: 1px } .dense a { width: 8px; height: 8px; padding: 0; border-radius: 0; font-size: 0 }
.map .found { outline: 2px solid #0b57d0; z-index: 1 }
article { border-left: 5px solid var(--c); padding: .3rem .9rem; margin: 1rem 0; content-visibility: auto;
  contain-intrinsic-size: auto 8rem }
article:target { background: #fff8e0 }
dl { display: grid; grid-template-columns: 4rem 1fr; gap: .2rem; margin: 0 } dt { color: #5a6472 }
dd { margin: 0; max-height: 16rem; overflow: auto }
table { border-collapse: collapse } td, th { text-align: left; vertical-align: top; padding: .2rem .8rem .2rem 0 }
.rows td { border-top: 1px solid #e2e5ea; overflow-wrap: anywhere }
.heat td { background: var(--c, #fafbfc); color: var(--t); border: 1px solid #fff; padding: .15rem .3rem;
  font-size: 12px; text-align: center }
.heat th { font-size: 12px; font-weight: normal } .heat thead th { writing-mode: vertical-rl; padding: .3rem 0 }
)";

inline constexpr std::string_view k_page_script = R"(
const tiles = [...document.querySelectorAll('#nodes a')];
document.getElementById('find').addEventListener('input', ({target}) => {
  const part = target.value.trim();
  const found = new Set(tiles.filter(tile => part && tile.textContent.includes(part)));
  tiles.forEach(tile => tile.classList.toggle('found', found.has(tile)));
  const first = [...found].slice(0, 5).map(tile => tile.title);
  if (found.size > first.length) first.push(`and ${found.size - first.length} more`);
  document.getElementById('found').textContent = first.join('\n') || (part && 'no such node');
});
)";

}  // namespace ibdoctor::report
