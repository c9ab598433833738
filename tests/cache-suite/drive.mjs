// SPDX-License-Identifier: MIT
//
// Runs http-cache-tests, as for a browser, through fetch.c.  Usage: drive.mjs SUITE FETCH SCRATCH
// It fails unless the tests that fail are exactly those of failures.txt.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { Server } from 'node:http'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'

const MINIMUM = { required: 130, optimal: 55 }

const [suite, program, scratch] = process.argv.slice(2)
const load = path => import(pathToFileURL(`${suite}/${path}`))

// The suite's server would listen on every interface.
async function startServer () {
  const listen = Server.prototype.listen
  let server

  Server.prototype.listen = function () {
    server = this
    return listen.call(this, 0, '127.0.0.1')
  }
  Object.assign(process.env, { npm_config_protocol: 'http', npm_config_port: '0', npm_config_pidfile: `${scratch}/pid` })
  await load('server/server.mjs')
  if (!server.listening) await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

// As much of the Fetch API as the suite uses.
function startClient () {
  const child = spawn(program, [`${scratch}/cache`], { stdio: ['pipe', 'pipe', 'inherit'] })
  const waiting = []

  child.on('exit', (code, signal) => {
    console.error(`error: ${program} ended with ${signal ?? code}`)
    process.exit(1)
  })
  createInterface({ input: child.stdout }).on('line', line => {
    const [id, ...words] = line.split('\t').map(decodeURIComponent)
    waiting[id](words)
  })

  return async (url, { method = 'GET', headers = [], body = '', redirect = 'follow', cache } = {}) => {
    // The Fetch Standard has a browser send this for the mode "no-cache".
    const sent = cache === 'no-cache' ? [...headers, ['Cache-Control', 'max-age=0']] : headers
    const [status, text, ...fields] = await new Promise(resolve => {
      const words = [waiting.push(resolve) - 1, method, url, redirect, body, ...sent.flat()]
      child.stdin.write(words.map(encodeURIComponent).join('\t') + '\n')
    })
    if (status === '0') throw new TypeError(text)

    const received = new Headers()
    while (fields.length > 0) received.append(fields.shift(), fields.shift())
    return { status: Number(status), headers: received, text: async () => text }
  }
}

function readExpectedFailures () {
  const text = readFileSync(new URL('failures.txt', import.meta.url), 'utf8')
  return new Set(text.split('\n').filter(line => line.startsWith('  ')).map(line => line.trim()))
}

const { runTests, getResults } = await load('client/runner.mjs')
const { default: groups } = await load('tests/index.mjs')
const tests = new Map(groups.flatMap(group => group.tests).map(test => [test.id, test]))

await runTests(groups, startClient(), true, await startServer())

const results = getResults()
const expected = readExpectedFailures()
const passes = id => results[id] === true && (tests.get(id).depends_on ?? []).every(passes)
const errors = []

for (const [kind, minimum] of Object.entries(MINIMUM)) {
  const ids = Object.keys(results).filter(id => (tests.get(id).kind ?? 'required') === kind)
  const count = ids.filter(passes).length

  console.log(`${kind}: ${count} of ${ids.length} pass`)
  if (count < minimum) errors.push(`fewer than ${minimum} ${kind} tests pass`)
  for (const id of ids.filter(each => passes(each) === expected.has(each))) {
    errors.push(passes(id) ? `${id} passes, but is in failures.txt` : `${id}: ${results[id][1] ?? 'its prerequisite failed'}`)
  }
}

for (const error of errors) console.error(`error: ${error}`)
process.exit(errors.length > 0 ? 1 : 0)
