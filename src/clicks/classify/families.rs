//! Words in user agents and what they mean. Within each table the first match wins; case is ignored.

use crate::domain::visitor::Os;

/// Bots that may present themselves as a browser with this word added.
#[rustfmt::skip]
pub const CRAWLERS: &[(&str, &str)] = &[
    // Previews. Several name the fetchers they imitate, so they come before those.
    ("telegrambot", "Telegram"), ("facebot twitterbot", "iMessage"), ("slackbot", "Slack"),
    ("slack-imgproxy", "Slack"), ("discordbot", "Discord"), ("cardyb", "Bluesky"), ("linkedinbot", "LinkedIn"),
    ("skypeuripreview", "Teams"), ("microsoftpreview", "Teams"), ("kakaotalk-scrap", "KakaoTalk"),
    ("line-poker", "LINE"), ("snap url preview", "Snapchat"), ("pinterestbot", "Pinterest"), ("redditbot", "Reddit"),
    ("vkshare", "VK"), ("embedly", "Embedly"), ("iframely", "Iframely"), ("flipboardproxy", "Flipboard"),
    ("meta-external", "Meta"), ("meta-webindexer", "Meta"), ("facebookexternalhit", "Facebook"),
    ("facebookcatalog", "Facebook"), ("twitterbot", "X"),
    // AI crawlers, and fetches that an assistant makes for its user.
    ("gptbot", "OpenAI"), ("oai-searchbot", "OpenAI"), ("chatgpt-user", "OpenAI"), ("claudebot", "Anthropic"),
    ("claude-user", "Anthropic"), ("claude-searchbot", "Anthropic"), ("claude-web", "Anthropic"),
    ("anthropic-ai", "Anthropic"), ("perplexitybot", "Perplexity"), ("perplexity-user", "Perplexity"),
    ("mistralai-user", "Mistral"), ("cohere-", "Cohere"), ("ccbot", "Common Crawl"), ("bytespider", "ByteDance"),
    ("amazonbot", "Amazon"),
    // Search engines.
    ("googlebot", "Google"), ("googleother", "Google"), ("google-", "Google"), ("-google", "Google"),
    ("googleimageproxy", "Google"), ("google favicon", "Google"), ("googleagent", "Google"), ("bingbot", "Bing"),
    ("bingpreview", "Bing"), ("applebot", "Apple"), ("duckduckbot", "DuckDuckGo"), ("duckassistbot", "DuckDuckGo"),
    ("yandex.com/bots", "Yandex"), ("baiduspider", "Baidu"), ("petalbot", "Petal"), ("slurp", "Yahoo"),
    ("seznambot", "Seznam"), ("yeti/", "Naver"),
    // Marketing tools, monitors, archives, scanners and driven browsers.
    ("ahrefs", "Ahrefs"), ("semrush", "Semrush"), ("mj12bot", "Majestic"), ("uptimerobot", "UptimeRobot"),
    ("pingdom", "Pingdom"), ("statuscake", "StatusCake"), ("site24x7", "Site24x7"), ("datadog", "Datadog"),
    ("newrelic", "New Relic"), ("gtmetrix", "GTmetrix"), ("ptst/", "WebPageTest"), ("lighthouse", "Lighthouse"),
    ("archive.org", "Internet Archive"), ("censys", "Censys"), ("zgrab", "ZGrab"), ("nmap", "Nmap"),
    ("virustotal", "VirusTotal"), ("headlesschrome", "Headless Chrome"), ("phantomjs", "PhantomJS"),
    ("jsdom/", "jsdom"), ("siteimprove", "Siteimprove"), ("hotjar", "Hotjar"), ("nikto", "Nikto"),
    ("openvas", "OpenVAS"), ("thousandeyes", "ThousandEyes"), ("appinsights", "Azure Monitor"),
];

/// Browsers that apps imitate when they fetch, but don't show pages in.
pub const NEVER_IN_APP: &[&str] = &["Firefox", "Internet Explorer"];

/// Apps whose name means a preview, unless it is beside a browser that may be their in-app one.
#[rustfmt::skip]
pub const FETCHERS: &[(&str, &str)] = &[
    ("whatsapp", "WhatsApp"), ("mastodon", "Mastodon"), ("pleroma", "Pleroma"), ("akkoma", "Akkoma"),
    ("misskey", "Misskey"), ("summaly", "Misskey"), ("friendica", "Friendica"), ("lemmy", "Lemmy"),
    ("synapse", "Matrix"), ("mattermost", "Mattermost"), ("bluesky", "Bluesky"), ("slack/", "Slack"),
    ("viber", "Viber"), ("pinterest", "Pinterest"), ("tumblr", "Tumblr"), ("scrapy", "Scrapy"),
    ("microsoft office", "Microsoft Office"), ("ms-office", "Microsoft Office"), ("msoffice", "Microsoft Office"),
    ("microsoft outlook", "Microsoft Office"), ("slack ", "Slack"), ("slack-", "Slack"),
];

/// Words that mark a bot not listed above. No browser gives an address to complain to.
#[rustfmt::skip]
pub const BOT_WORDS: &[&str] = &[
    "bot", "crawl", "spider", "scrape", "preview", "fetcher", "monitor", "scanner", "scan/", "checker", "check/",
    "validator", "archiver", "indexer", "headless", "uptime", "synthetic", "inspect", "audit", "screenshot",
    "prerender", "selenium", "playwright", "puppeteer", "robots", "scraping", "linkcheck", "-agent", "-user/",
    "contact", "http://", "https://", "www.", ".com/", ".com)", ".io/", "mailto:", "compatible;",
];

#[rustfmt::skip]
pub const SCRIPTS: &[(&str, &str)] = &[
    ("powershell", "PowerShell"), ("curl", "curl"), ("wget", "Wget"), ("httpie", "HTTPie"), ("python", "Python"),
    ("aiohttp", "Python"), ("go-http-client", "Go"), ("okhttp", "OkHttp"), ("apache-httpclient", "Java"),
    ("java", "Java"), ("dalvik", "Android app"), ("cfnetwork", "Apple app"), ("axios", "Node.js"),
    ("node", "Node.js"), ("undici", "Node.js"), ("deno/", "Deno"), ("bun/", "Bun"), ("guzzle", "PHP"),
    ("php", "PHP"), ("ruby", "Ruby"), ("faraday", "Ruby"), ("http.rb", "Ruby"), ("libwww-perl", "Perl"),
    ("reqwest", "Rust"), ("dart", "Dart"), ("postman", "Postman"), ("insomnia", "Insomnia"),
    ("winhttp", "WinHTTP"),
];

/// Most browsers also name the ones they are built on, so those come last.
#[rustfmt::skip]
pub const BROWSERS: &[(&str, &str)] = &[
    ("instagram", "Instagram"), ("barcelona ", "Threads"), ("fban/", "Facebook"), ("fbav/", "Facebook"),
    ("fb_iab", "Facebook"), ("musical_ly", "TikTok"), ("bytedancewebview", "TikTok"), ("snapchat", "Snapchat"),
    ("linkedinapp", "LinkedIn"), ("twitter for", "X"), ("twitterandroid", "X"), ("[pinterest/", "Pinterest"),
    ("micromessenger", "WeChat"), (" line/", "LINE"), ("kakaotalk", "KakaoTalk"), ("naver(", "Naver"),
    ("telegram-android", "Telegram"), ("wa4a/", "WhatsApp"), ("waios/", "WhatsApp"), (" gsa/", "Google app"),
    ("edg/", "Edge"), ("edga/", "Edge"), ("edgios/", "Edge"), ("edge/", "Edge"), ("opr/", "Opera"),
    ("opt/", "Opera"), ("opx/", "Opera"), ("opios/", "Opera"), ("opera/", "Opera"),
    ("samsungbrowser", "Samsung Internet"), ("yabrowser", "Yandex Browser"), ("vivaldi", "Vivaldi"),
    ("brave", "Brave"), ("duckduckgo/", "DuckDuckGo"), ("ddg/", "DuckDuckGo"), ("ucbrowser", "UC Browser"),
    ("huaweibrowser", "Huawei Browser"), ("miuibrowser", "Mi Browser"), ("qqbrowser", "QQ Browser"),
    ("whale/", "Whale"), ("silk/", "Silk"), ("firefox/", "Firefox"), ("fxios/", "Firefox"),
    ("; wv)", "Android WebView"), ("crios/", "Chrome"), ("chromium/", "Chromium"), ("chrome/", "Chrome"),
    ("trident/", "Internet Explorer"), ("msie ", "Internet Explorer"), ("konqueror/", "Konqueror"),
    ("safari/", "Safari"), (" mobile/", "iOS WebView"), ("lynx/", "Lynx"), ("w3m/", "w3m"), ("links (", "Links"),
    ("elinks/", "Links"), ("dillo/", "Dillo"), ("netsurf/", "NetSurf"),
];

#[rustfmt::skip]
pub const SYSTEMS: &[(&str, Os)] = &[
    ("windows", Os::Windows), ("kaios", Os::KaiOs), ("harmony", Os::HarmonyOs), ("android", Os::Android),
    ("iphone", Os::Ios), ("ipad", Os::Ios), ("ipod", Os::Ios), ("cros ", Os::ChromeOs), ("macintosh", Os::MacOs),
    ("bsd", Os::Bsd), ("linux", Os::Linux), ("x11", Os::Linux),
];
