#pragma once

#include <string_view>

namespace cugat {

inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f4f6f9; --card: #fff; --ink: #1c2430; --soft: #5f6b7c;
        --line: #e3e8ef; --accent: #3b82d6 }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161c; --card: #1b212a; --ink: #e6eaf0; --soft: #98a3b3; --line: #2c3542 }
}
body { max-width: 1120px; margin: 0 auto; padding: 24px; background: var(--page); color: var(--ink);
       font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 24px }
h2 { margin: 0; font-size: 15px }
p { margin: 2px 0 10px; color: var(--soft); font-size: 13px }
header p { font-size: 14px }
.figures { display: flex; flex-wrap: wrap; gap: 14px; margin: 14px 0 }
.figures div { flex: 1 1 140px; color: var(--soft); font-size: 13px }
.figures b { display: block; color: var(--ink); font-size: 24px }
.figures .own { border-color: var(--accent) }
.warning { margin: 0 0 14px; padding: 10px 16px; border-radius: 10px; color: var(--ink);
           background: rgb(232 131 58 / 0.2) }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 440px), 1fr));
       gap: 14px }
section, .figures div { padding: 12px 16px; background: var(--card); border: 1px solid var(--line);
                        border-radius: 10px; overflow-x: auto; break-inside: avoid }
footer { margin-top: 14px }

table { width: 100%; border-spacing: 3px; font-size: 12px; font-variant-numeric: tabular-nums;
        overflow-wrap: normal; print-color-adjust: exact }
th { padding: 0 6px; color: var(--soft); font-weight: 500 }
tbody th { width: 1%; text-align: right; white-space: nowrap }
tbody td { height: 27px; min-width: 22px; border-radius: 4px; text-align: center }
.turned thead th { padding: 4px 0; vertical-align: bottom }
.turned thead span { display: inline-block; writing-mode: vertical-rl; rotate: 180deg;
                     white-space: nowrap }
.right { background: rgb(59 130 214 / calc(0.1 + 0.55 * var(--share))); font-weight: 600 }
.wrong { background: rgb(232 131 58 / calc(0.1 + 0.8 * var(--share))) }
.shade { background: rgb(59 130 214 / calc(0.06 + 0.4 * var(--share))) }
tbody .bar { height: 22px; padding-left: 8px; text-align: left;
             background: linear-gradient(90deg, rgb(59 130 214 / 0.5) calc(100% * var(--share)),
                                         var(--page) 0) }
tbody .item { width: auto; white-space: normal }
.item b { color: var(--ink); font-weight: 500 }
.mixed { background: var(--line) }
.zero { background: var(--page); color: var(--soft); opacity: 0.6 }

svg { display: block; width: 100%; overflow: visible; font-size: 11.5px }
text { fill: var(--soft); dominant-baseline: central }
path { fill: none }
.ink { fill: var(--ink) }
.middle { text-anchor: middle }
.end { text-anchor: end }
.grid { stroke: var(--line) }
.mark { stroke: var(--soft); stroke-dasharray: 4 3 }
.curve { stroke-width: 1.7; stroke-linejoin: round; stroke-linecap: round }
.area { fill-opacity: 0.3; stroke-width: 1.3 }
.band { fill: var(--accent); opacity: 0.13 }
.dot { fill: var(--accent); opacity: 0.5 }
.whisker { stroke: var(--accent); stroke-width: 1.5 }
.box { stroke: var(--accent); stroke-width: 10; opacity: 0.45 }
.median { fill: var(--accent); stroke: var(--card) }
.chord { stroke: var(--soft); stroke-dasharray: 2 3; opacity: 0.45 }
.edge path { stroke: var(--soft) }
.edge:hover path { stroke: var(--ink); opacity: 1 }
.node { stroke: var(--card); stroke-width: 2 }
.key { display: inline-block; margin-right: 12px; color: var(--soft); font-size: 12px; white-space: nowrap }
.key i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 50%;
         print-color-adjust: exact }

@media (max-width: 500px) {
  body { padding: 8px }
  main, .figures { gap: 8px }
  section, .figures div { padding: 10px }
  table { border-spacing: 2px; font-size: 11px }
  th { padding: 0 2px }
  svg > text { font-size: 15px }
}
)";

}  // namespace cugat
