/** Contracts, with Holon's handshake, error kinds and remote scopes as their defaults. */
import {
  type Contract,
  contractFaults,
  type Defaults,
  type ErrorKindTable,
  type ErrorsOf,
  type ErrorTable,
  generalErrors,
  type MethodTable,
  type OwnError,
  refuseContract,
  RpcError,
  tableOf,
} from '#rpc';
import { type ErrorKind, errorKinds } from '../errors.ts';
import { remoteScopes } from '../method.ts';

export const contractDefaults: Defaults = {
  errors: errorKinds,
  scopes: remoteScopes,
  methods: ['runtime/initialize', 'transport/status', 'transport/close'],
};

/** Throws a `TypeError` that names each mistake and its fix. */
export function defineContract<
  Methods extends MethodTable<Methods>,
  ClientMethods extends MethodTable<ClientMethods> = {},
  Errors extends ErrorKindTable<Errors> = {},
  const Opener extends string = string,
>(
  contract: Contract<Methods, ClientMethods, Errors> & {
    // A contract that is spread in has only `string` here.
    readonly handshake?:
      | false
      | { readonly method: Opener & NoInfer<string extends Opener ? unknown : keyof Methods> };
  },
): Contract<Methods, ClientMethods, Errors> {
  checkContract(contract);
  return contract;
}

export function checkContract(contract: Contract): void {
  refuseContract(contract, contractFaults(contract, contractDefaults));
}

/** The general kinds, the contract's own, and those of Holon's that its methods list. */
export function errorsOf({ methods, clientMethods, errors, handshake }: Contract): ErrorTable {
  const listed = [methods, clientMethods].flatMap((table) =>
    Object.values(tableOf(table)).flatMap((one) => one.errors),
  );
  const used =
    handshake === undefined
      ? [...Object.keys(generalErrors), 'unsupported_version', 'invalid_state', ...listed]
      : listed;
  const holons = Object.entries(errorKinds).filter(([kind]) => used.includes(kind));
  // The contract's own come first, so that a code which Holon uses too is taken for theirs.
  return { ...errors, ...generalErrors, ...Object.fromEntries(holons), ...errors };
}

/** Any error that a call under this contract can end with. Checking `kind` narrows `details`. */
export type ContractError<Of> = OwnError<ErrorsOf<Of>> | RpcError<Exclude<ErrorKind, keyof ErrorsOf<Of>>>;

export function isContractError<Of extends Pick<Contract, 'name'>>(
  _contract: Of,
  error: unknown,
): error is ContractError<Of> {
  return error instanceof RpcError;
}
