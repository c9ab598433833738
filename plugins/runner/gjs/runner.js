// SPDX-License-Identifier: MIT

// The program in which a JavaScript plugin runs. Its host starts it.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';

Gio.Resource.load(Gio.File.new_for_uri(import.meta.url).get_parent().get_child('ferry.gresource').get_path())._register();

// GJS 1.74 polls without ever sleeping while a module awaits at its top level, so this runs a loop of its own.
const loop = new GLib.MainLoop(null, false);

import('resource:///org/ferry/hooks.js').then(({serve}) => serve(...System.programArgs)).catch(logError).finally(() => loop.quit());
loop.run();

// A timer that the plugin has left must not keep the process.
System.exit(0);
