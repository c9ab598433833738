// SPDX-License-Identifier: MIT

// The program in which a JavaScript plugin runs. Its host starts it.

import Gio from 'gi://Gio';
import System from 'system';

Gio.Resource.load(Gio.File.new_for_uri(import.meta.url).get_parent().get_child('ferry.gresource').get_path())._register();

const {serve} = await import('resource:///org/ferry/hooks.js');

await serve(...System.programArgs);

// A timer that the plugin has left must not keep the process.
System.exit(0);
