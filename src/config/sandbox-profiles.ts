// The shape of a sandbox profile, and the built-in profiles.

export interface SandboxProfile {
  network: boolean;
  read: string[];
  write: string[];
}

export const BUILT_IN_PROFILES: Record<string, SandboxProfile> = {
  offline: { network: false, read: [], write: [] },
  online: { network: true, read: [], write: [] },
};
