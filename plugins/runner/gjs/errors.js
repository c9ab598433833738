// SPDX-License-Identifier: MIT

// Exceptions, as the host hears of them.

import Ferry from 'gi://Ferry?version=1';
import Gio from 'gi://Gio';
import GLib from 'gi://GLib';

// C takes neither a NUL nor half of a surrogate pair.
function makeValid(text) {
    return text.replace(/[\0\p{Surrogate}]/gu, '\ufffd');
}

export function newError(code, message) {
    return GLib.Error.new_literal(Ferry.plugin_error_quark(), code, makeValid(message));
}

function showUri(uri) {
    return Gio.File.new_for_uri(uri).get_parse_name();
}

// The innermost place in a file, as FILE:LINE. Ferry's own code is in resources.
export function findPlace(error) {
    const frame = /@(file:.*):(\d+):\d+$/m.exec(String(error?.stack).replace(/^.*\/gjs\/runner\.js:.*$/gm, ''));

    if (error instanceof SyntaxError && error.fileName?.startsWith('file:'))
        return `${showUri(error.fileName)}:${error.lineNumber}`;

    return frame ? `${showUri(frame[1])}:${frame[2]}` : null;
}

// GJS says which import has failed, but not where that is written.
export function findImport(error, script) {
    const lines = new TextDecoder().decode(GLib.file_get_contents(script)[1]).split('\n');
    const words = String(error?.message).split(/[\s,:'"/‘’“”]+/).map(word => GLib.uri_unescape_string(word, null));
    const index = lines.findIndex(line => words.includes(/\b(?:import|from)\s*['"](?:.*\/)?([^'"?]+)/.exec(line)?.[1]));

    return index >= 0 ? `${script}:${index + 1}` : script;
}

// Logs the stack, and returns one line that begins with the place.
export function describe(error, fallback) {
    const isError = error instanceof Error || error instanceof GLib.Error;
    const text = isError ? `${error}` : `It threw ${typeof error === 'string' ? error : typeof error}`;
    const line = makeValid(`${findPlace(error) ?? fallback}: ${text}`);

    printerr(`${line}\n${isError ? makeValid(error.stack ?? '') : ''}`);

    return line;
}
