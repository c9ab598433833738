// SPDX-License-Identifier: MIT

// What a Ferry plugin in JavaScript imports, as resource:///org/ferry/ferry.js.

export {getPlugin, hook} from './hooks.js';
export {Http} from './http.js';
export {pack, unpack} from './values.js';
