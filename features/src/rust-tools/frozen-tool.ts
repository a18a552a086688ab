/** Runs a tool's program: JSON on stdin, JSON on stdout, and only if it is the very program that was built. */
import { access, constants, readFile } from 'node:fs/promises';
import { blocked, failed, issuesAgainst, type RegisteredCapability, sha256 } from '#engine';
import { parseJson, type RustCodeTool, settleJson } from '#protocol';
import { type ProgramContext, runProgram } from '../capabilities/index.ts';

export async function isIntact({ binaryPath, binaryHash }: RustCodeTool): Promise<boolean> {
  const bytes =
    binaryPath === null
      ? undefined
      : await access(binaryPath, constants.X_OK)
          .then(() => readFile(binaryPath))
          .catch(() => undefined);
  return bytes !== undefined && sha256(bytes) === binaryHash;
}

export async function runTool(
  tool: RustCodeTool,
  input: unknown,
  context: ProgramContext,
  timeoutMs?: number,
): Promise<unknown> {
  if (!(await isIntact(tool))) {
    const message = `The program of the tool ${tool.name} is missing, or is not the one that was built.`;
    throw blocked(
      [{ kind: 'binary-changed', message }],
      `Build and test it again: rust-code-tool/build ${tool.id}.`,
    );
  }
  const printed = await runProgram(
    { argv: [tool.binaryPath as string], name: tool.capability, stdin: JSON.stringify(input), timeoutMs },
    context,
  );
  let output: unknown;
  try {
    const { value, tooDeep } = parseJson(printed.stdout);
    if (tooDeep) throw new RangeError('It is nested too deeply.');
    output = settleJson(value);
  } catch {
    throw failed(
      `${tool.capability} did not print one JSON value${printed.truncated ? ' of at most 128 KiB' : ''}.`,
      printed,
    );
  }
  const [unfit] = issuesAgainst(tool.outputSchema, output);
  if (unfit)
    throw failed(
      `The output of ${tool.capability} is not as declared: ${unfit.path || 'it'} ${unfit.message}.`,
      output,
    );
  return output;
}

export function toolCapability(tool: RustCodeTool): RegisteredCapability {
  const { capability: key, effect, inputSchema, outputSchema } = tool;
  return {
    key,
    description: tool.description ?? `The Rust tool ${tool.name}.`,
    effect,
    source: 'rust-tool',
    inputSchema,
    outputSchema,
    argv: [tool.binaryPath as string],
    run: (input, context) => runTool(tool, input, context),
  };
}
