return {
  redis.call('HMGET', META, 'revision', 'account-bits', 'paste-bits'),
  redis.call('HVALS', BREACHES),
  redis.call('HGETALL', DOMAINS),
  redis.call('HLEN', PASTES),
  redis.call('SMEMBERS', OPT_OUTS),
}
